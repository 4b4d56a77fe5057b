#include "zarrfs/grib/times.h"

#include <math.h>

#include "zarrfs/cf/time/calendar.h"

#define LONGEST_LEAD 1e12
#define MONTH_OF_ECCODES (30 * 86400)

enum { MONTHS = 3, CENTURIES = 7 }; /* and years, decades and normals between them */

static bool is_date(ZfDate day)
{
	return day.year >= 0 && g_date_valid_dmy(day.day, day.month, day.year % 400 + 400);
}

static int64_t seconds_at(ZfDate day)
{
	return (int64_t)((zf_midnight_of(day, ZF_GREGORIAN) -
	                  zf_midnight_of((ZfDate){ 1970, 1, 1 }, ZF_GREGORIAN)) /
	                 ZF_NANOSECONDS_PER_SECOND);
}

static long number_of(const codes_handle *message, const char *part, const char *suffix)
{
	g_autofree char *key = g_strconcat(part, suffix, NULL);

	return (long)zf_key_number(message, key);
}

static int64_t time_of_day(const codes_handle *message, const char *suffix)
{
	return 3600 * number_of(message, "hour", suffix) +
	       60 * number_of(message, "minute", suffix) + number_of(message, "second", suffix);
}

/* Turns ecCodes' months of 30 days into those of the calendar. */
static bool count_months(ZfDate day, int64_t *seconds)
{
	int64_t month = day.year * INT64_C(12) + day.month - 1 + *seconds / MONTH_OF_ECCODES;
	ZfDate later = { (int32_t)(month / 12), (int)(month % 12) + 1, day.day };

	if (*seconds % MONTH_OF_ECCODES != 0 || month < 0 || !is_date(later))
		return false;
	*seconds = seconds_at(later) - seconds_at(day);
	return true;
}

static bool read_stated_end(const codes_handle *message, ZfGribField *field)
{
	const char *suffix = "OfEndOfOverallTimeInterval";
	ZfDate day = { (int32_t)number_of(message, "year", suffix),
		       (int)number_of(message, "month", suffix),
		       (int)number_of(message, "day", suffix) };

	if (!is_date(day))
		return false;
	field->lead = seconds_at(day) + time_of_day(message, suffix) - field->run;
	return field->lead > field->start;
}

static bool is_of_calendar(long unit)
{
	return unit >= MONTHS && unit <= CENTURIES;
}

/* Months and years have no one length. */
static bool follow_calendar(const codes_handle *message, ZfDate day, ZfGribField *field)
{
	bool is_old = zf_key_number(message, "edition") == 1;
	long unit = number_of(message, is_old ? "unitOfTimeRange" : "indicatorOfUnitOfTimeRange",
	                      ""),
	     of_period = number_of(message, "indicatorOfUnitForTimeRange", "");

	if (!is_of_calendar(unit) && !is_of_calendar(of_period))
		return true;
	if (is_of_calendar(unit) && field->start != 0 &&
	    (unit != MONTHS || !count_months(day, &field->start)))
		return false;
	if (zf_key_is_given(message, "yearOfEndOfOverallTimeInterval"))
		return read_stated_end(message, field);
	return field->lead == 0 || (unit == MONTHS && count_months(day, &field->lead));
}

bool zf_read_times(codes_handle *message, ZfGribField *field, GError **error)
{
	long date = number_of(message, "dataDate", ""), start = 0, end = 0;
	ZfDate day = { (int32_t)(date / 10000), date / 100 % 100, date % 100 };

	if (!is_date(day))
		return zf_fail(error, INVALID, "the message has the date %ld", date);
	if (codes_set_string(message, "stepUnits", "s", &(size_t){ 1 }) != 0 ||
	    codes_get_long(message, "endStep", &end) != 0 ||
	    codes_get_long(message, "startStep", &start) != 0 ||
	    fabs((double)end) + fabs((double)start) > LONGEST_LEAD)
		return zf_fail(error, INVALID, "ecCodes cannot tell the message's lead time");
	field->run = seconds_at(day) + time_of_day(message, "");
	field->lead = end;
	field->start = start;
	return follow_calendar(message, day, field) ||
	       zf_fail(error, INVALID,
	               "the message counts in months or years, and gives no date by them");
}
