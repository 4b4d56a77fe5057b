#include "zarrfs/cf/time_units.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/leap_seconds.h"

#define SINCE " since "
#define FARTHEST (3e9L * ZF_NANOSECONDS_PER_DAY)

static bool take_numpy_type(const ZfArray *array, ZfTimeUnits *units, ZfEncoding *encoding,
                            GError **error)
{
	*encoding = (ZfEncoding){ array->type, ZF_TYPE(INT, 8), .marks = { 1, { ZF_NOT_A_TIME } } };

	const ZfTimeUnit *unit = zf_count_numpy_time(encoding);

	*units = (ZfTimeUnits){ zf_unit_nanoseconds(unit), array->type.kind == ZF_DATETIME,
		                ZF_GREGORIAN, .name = unit->name };
	zf_parse_epoch("1970", ZF_GREGORIAN, &units->epoch, NULL);
	return units->has_dates || !encoding->time.months ||
	       zf_fail(error, UNSUPPORTED, "months and years are not fixed lengths of time");
}

/* Months and years are units only in a calendar where they all have one length. */
static int days_in(const char *text, ZfCalendar calendar)
{
	if (g_str_has_prefix(text, "month"))
		return calendar == ZF_360_DAYS ? 30 : 0;
	if (g_str_has_prefix(text, "common_year"))
		return 365;
	if (g_str_has_prefix(text, "year"))
		return calendar >= ZF_360_DAYS ? (int)calendar : 0;
	return g_str_has_prefix(text, "week") ? 7 : 0;
}

const char *zf_epoch_in(const char *text)
{
	const char *since = text ? strcasestr(text, SINCE) : NULL;

	return since ? since + strlen(SINCE) : NULL;
}

static const char *own_or_inherited(const ZfArray *array, const ZfArray *axis, const char *name)
{
	const char *own = zf_array_text(array, name);

	return own || !axis ? own : zf_array_text(axis, name);
}

bool zf_time_units_of(const ZfArray *array, const ZfArray *axis, ZfTimeUnits *units,
                      ZfEncoding *encoding, GError **error)
{
	if (zf_type_is_time(array->type))
		return take_numpy_type(array, units, encoding, error);

	const char *text = own_or_inherited(array, axis, "units");
	g_autofree char *lower = g_strchug(g_ascii_strdown(text ? text : "", -1));
	const char *since = strstr(lower, SINCE);
	const ZfTimeUnit *unit =
	        zf_find_time_unit(lower, since ? (size_t)(since - lower) : strlen(lower));

	*encoding = (ZfEncoding){ array->type, array->type };
	*units = (ZfTimeUnits){ unit ? zf_unit_nanoseconds(unit) : 0, since != NULL,
		                .name = unit ? unit->name : NULL };
	if (!since)
		return true;

	g_autofree char *calendar =
	        ZF_FIRST_OF(own_or_inherited(array, axis, "calendar"), "standard");

	if (!zf_parse_calendar(calendar, &units->calendar, error))
		return false;
	units->has_leap_seconds = g_ascii_strcasecmp(calendar, "utc") == 0;
	if (!zf_parse_epoch(since + strlen(SINCE), units->calendar, &units->epoch, error)) {
		g_prefix_error(error,
		               "the coordinate's units cannot be read, so select by index: ");
		return false;
	}
	if (!unit)
		units->unit = (long double)days_in(lower, units->calendar) * ZF_NANOSECONDS_PER_DAY;
	return units->unit > 0 ||
	       zf_fail(error, UNSUPPORTED, "\"%s\" is no fixed length of time in this calendar",
	               text);
}

/*
 * A real cannot hold a twenty-fourth of a day. It means the roundest time that would be stored as
 * it is, or else the whole second within its precision.
 */
static ZfInstant round_elapsed(const ZfTimeUnits *units, ZfNumber number, double precision)
{
	static const int64_t round_seconds[] = { 3600, 1800, 900, 600, 60, 1 };
	ZfNumber elapsed = number * units->unit;
	ZfNumber half_step = precision / 2 * exp2l(logbl(number)) * units->unit;

	for (const int64_t *seconds = round_seconds;; seconds++) {
		int64_t grain = *seconds * ZF_NANOSECONDS_PER_SECOND;
		ZfNumber count = roundl(elapsed / grain), rest = elapsed - count * grain;

		if (fabsl(rest) <= (*seconds > 1 ? half_step : precision * fabsl(elapsed)))
			return (ZfInstant)count * grain;
		if (*seconds == 1)
			return (ZfInstant)count * grain + llroundl(rest);
	}
}

bool zf_time_units_read(const ZfTimeUnits *units, ZfNumber number, double precision,
                        ZfInstant *instant)
{
	if (!(fabsl(number * units->unit) < FARTHEST))
		return false;

	ZfInstant elapsed = precision == 0 && units->unit >= 1
	                            ? (ZfInstant)number * (ZfInstant)units->unit
	                            : round_elapsed(units, number, precision);

	*instant = units->has_leap_seconds ? zf_utc_after(units->epoch, elapsed)
	                                   : units->epoch + elapsed;
	return true;
}
