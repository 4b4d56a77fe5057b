#include "zarrfs/plan/clock.h"

#include <math.h>

#include "zarrfs/base/error.h"

#define SINCE " since "
#define FARTHEST (3e9L * ZF_NANOSECONDS_PER_DAY)

static bool take_numpy_type(const ZfArray *array, ZfClock *clock, ZfEncoding *encoding,
                            GError **error)
{
	*encoding = (ZfEncoding){ array->type, ZF_TYPE(INT, 8), .mark_count = 1,
		                  .marks = { ZF_NOT_A_TIME } };

	const ZfTimeUnit *unit = zf_count_numpy_time(encoding);

	*clock = (ZfClock){ zf_unit_nanoseconds(unit), array->type.kind == ZF_DATETIME,
		            ZF_GREGORIAN, .name = unit->name };
	zf_parse_epoch("1970", ZF_GREGORIAN, &clock->epoch, NULL);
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

	*encoding = (ZfEncoding){ array->type, array->type };
	*clock = (ZfClock){ unit ? zf_unit_nanoseconds(unit) : 0, since != NULL,
		            .name = unit ? unit->name : NULL };
	if (!since)
		return true;
	if (!zf_parse_calendar(zf_array_text(array, "calendar"), &clock->calendar, error))
		return false;
	if (!zf_parse_epoch(since + strlen(SINCE), clock->calendar, &clock->epoch, error)) {
		g_prefix_error(error,
		               "the coordinate's units cannot be read, so select by index: ");
		return false;
	}
	if (!unit)
		clock->unit = (long double)days_in(lower, clock->calendar) * ZF_NANOSECONDS_PER_DAY;
	return clock->unit > 0 ||
	       zf_fail(error, UNSUPPORTED, "\"%s\" is no fixed length of time in this calendar",
	               units);
}

/*
 * A real cannot hold a twenty-fourth of a day. It means the roundest time that would be stored as
 * it is, or else the whole second within its precision.
 */
static ZfInstant round_elapsed(const ZfClock *clock, ZfNumber number, double precision)
{
	static const int64_t round_seconds[] = { 3600, 1800, 900, 600, 60, 1 };
	ZfNumber elapsed = number * clock->unit;
	ZfNumber half_step = precision / 2 * exp2l(logbl(number)) * clock->unit;

	for (const int64_t *seconds = round_seconds;; seconds++) {
		int64_t grain = *seconds * ZF_NANOSECONDS_PER_SECOND;
		ZfNumber count = roundl(elapsed / grain), rest = elapsed - count * grain;

		if (fabsl(rest) <= (*seconds > 1 ? half_step : precision * fabsl(elapsed)))
			return (ZfInstant)count * grain;
		if (*seconds == 1)
			return (ZfInstant)count * grain + llroundl(rest);
	}
}

bool zf_clock_read(const ZfClock *clock, ZfNumber number, double precision, ZfInstant *instant)
{
	if (!(fabsl(number * clock->unit) < FARTHEST))
		return false;
	*instant = clock->epoch + (precision == 0 && clock->unit >= 1
	                                   ? (ZfInstant)number * (ZfInstant)clock->unit
	                                   : round_elapsed(clock, number, precision));
	return true;
}
