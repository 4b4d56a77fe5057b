#include "zarrfs/plan/clock.h"

#include <math.h>

#include "zarrfs/base/error.h"

#define SINCE " since "
#define FARTHEST (3e9L * ZF_NANOSECONDS_PER_DAY)

static bool take_numpy_type(const ZfArray *array, ZfClock *clock, ZfEncoding *encoding,
                            GError **error)
{
	ZfPeriod epoch;

	*encoding = (ZfEncoding){ array->type, ZF_TYPE(INT, 8), .mark_count = 1,
		                  .marks = { ZF_NOT_A_TIME } };
	zf_parse_date("1970", ZF_GREGORIAN, &epoch, NULL);

	const ZfTimeUnit *unit = zf_count_numpy_time(encoding);

	*clock = (ZfClock){ zf_unit_nanoseconds(unit), array->type.kind == ZF_DATETIME,
		            ZF_GREGORIAN, epoch.first, unit->name };
	return clock->has_dates || !encoding->months_to_days ||
	       zf_fail(error, UNSUPPORTED, "months and years are not fixed lengths of time");
}

/* Months and years are units only in a calendar where they all have one length. */
static int days_in(const char *units, ZfCalendar calendar)
{
	if (g_str_has_prefix(units, "month"))
		return calendar == ZF_360_DAYS ? 30 : 0;
	if (g_str_has_prefix(units, "common_year"))
		return 365;
	if (g_str_has_prefix(units, "year"))
		return calendar >= ZF_360_DAYS ? (int)calendar : 0;
	return g_str_has_prefix(units, "week") ? 7 : 0;
}

bool zf_clock_of(const ZfArray *array, ZfClock *clock, ZfEncoding *encoding, GError **error)
{
	if (zf_type_is_time(array->type))
		return take_numpy_type(array, clock, encoding, error);

	const char *units = zf_array_text(array, "units");
	g_autofree char *lower = g_strchug(g_ascii_strdown(units ? units : "", -1));
	const char *since = strstr(lower, SINCE);
	const ZfTimeUnit *unit =
	        zf_find_time_unit(lower, since ? (size_t)(since - lower) : strlen(lower));
	ZfPeriod epoch;

	*encoding = (ZfEncoding){ array->type, array->type };
	*clock = (ZfClock){ unit ? zf_unit_nanoseconds(unit) : 0, since != NULL,
		            .name = unit ? unit->name : NULL };
	if (!since)
		return true;
	if (!zf_parse_calendar(zf_array_text(array, "calendar"), &clock->calendar, error) ||
	    !zf_parse_date(since + strlen(SINCE), clock->calendar, &epoch, error))
		return false;
	clock->epoch = epoch.first;
	if (!unit)
		clock->unit = (long double)days_in(lower, clock->calendar) * ZF_NANOSECONDS_PER_DAY;
	return clock->unit > 0 ||
	       zf_fail(error, UNSUPPORTED, "\"%s\" is no fixed length of time in this calendar",
	               units);
}

/*
 * A real cannot hold a twenty-fourth of a day, so within its
 * precision it means the whole second.
 */
bool zf_clock_read(const ZfClock *clock, ZfNumber number, double precision, ZfInstant *instant)
{
	ZfNumber elapsed = number * clock->unit;

	if (!(fabsl(elapsed) < FARTHEST))
		return false;
	if (precision == 0 && clock->unit >= 1) {
		*instant = clock->epoch + (ZfInstant)number * (ZfInstant)clock->unit;
		return true;
	}

	ZfNumber seconds = roundl(elapsed / ZF_NANOSECONDS_PER_SECOND);
	ZfNumber rest = elapsed - seconds * ZF_NANOSECONDS_PER_SECOND;

	*instant = clock->epoch + (ZfInstant)seconds * ZF_NANOSECONDS_PER_SECOND +
	           (fabsl(rest) <= precision * fabsl(elapsed) ? 0 : llroundl(rest));
	return true;
}
