/* Dates and durations in other units, from another epoch, or in the calendar noleap. */
#include "zarrfs/select/shaping/conversion.h"

#include <math.h>

#include "zarrfs/array/in_memory.h"
#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

bool zf_find_time_units(const ZfArray *array, ZfTimeUnits *units)
{
	ZfRescaling months;

	*units = (ZfTimeUnits){ 0 };
	return zf_type_is_quantity(array->type) &&
	       (zf_time_units_of(array, NULL, units, NULL, NULL) ||
	        zf_time_units_in_months(array, NULL, units, &months)) &&
	       (units->has_dates || zf_type_is_time(array->type));
}

static bool parse_units(const ZfArray *part, const ZfTimeUnits *own, ZfCounting counting,
                        ZfTimeUnits *wanted, GError **error)
{
	g_autoptr(cJSON) attributes = cJSON_CreateObject();
	ZfArray like = { .name = part->name,
		         .type = ZF_TYPE(FLOAT, 8),
		         .node.attributes = attributes };

	cJSON_AddStringToObject(attributes, "units", counting.units);
	cJSON_AddStringToObject(
	        attributes, "calendar",
	        zf_calendar_name(counting.skips_leap_days ? ZF_365_DAYS : own->calendar));
	if (!zf_time_units_of(&like, NULL, wanted, NULL, error))
		return false;
	return (wanted->unit > 0 && wanted->has_dates == own->has_dates) ||
	       zf_fail(error, USAGE, "\"%s\" cannot become \"%s\"; write units such as \"%s\"",
	               zf_array_text(part, "units")
	                       ?: own->has_dates ? "datetime64"
	                                         : "timedelta64",
	               counting.units, own->has_dates ? "hours since 2000-01-01" : "hours");
}

bool zf_is_leap_day(ZfInstant instant, ZfCalendar calendar)
{
	ZfDate date = zf_date_of(instant, calendar);

	return date.month == 2 && date.day == 29;
}

/* A bound on 29 February is where that day is no longer: at the start of March. */
static ZfInstant without_leap_days(ZfInstant instant, ZfCalendar calendar)
{
	ZfDate date = zf_date_of(instant, calendar);

	if (zf_is_leap_day(instant, calendar))
		return zf_midnight_of((ZfDate){ date.year, 3, 1 }, ZF_365_DAYS);
	return zf_midnight_of(date, ZF_365_DAYS) + instant - zf_midnight_of(date, calendar);
}

static double count_at(const ZfCoordinate *times, uint64_t index, ZfCounting counting,
                       const ZfTimeUnits *wanted)
{
	ZfLabel label = zf_coordinate_at(times, index);
	ZfInstant instant = label.period.first;

	if (isnan(label.number) || !wanted->has_dates)
		return (double)(label.number * times->time.unit / wanted->unit);
	if (counting.skips_leap_days)
		instant = without_leap_days(instant, times->time.calendar);
	return (double)((ZfNumber)(instant - wanted->epoch) / wanted->unit);
}

ZfCoordinate *zf_load_times(ZfArray *part, const ZfArray *axis, const ZfSearch *search,
                            GError **error)
{
	for (const char *const *name = (const char *const[]){ "units", "calendar", NULL }; *name;
	     name++)
		if (!zf_array_text(part, *name))
			zf_part_set_attribute(part, *name, zf_array_text(axis, *name));
	return zf_search_load(search, part, error);
}

/* A period of up to a day that reaches into 29 February keeps its length. */
static void keep_lengths(const ZfCoordinate *bounds, const ZfTimeUnits *wanted, double *counts)
{
	for (uint64_t i = 0; (i | 1) < bounds->length; i++) {
		ZfInstant own = zf_coordinate_at(bounds, i).period.first,
		          other = zf_coordinate_at(bounds, i ^ 1).period.first;

		if (!isnan(counts[i]) && zf_is_leap_day(own, bounds->time.calendar) &&
		    !zf_is_leap_day(other, bounds->time.calendar) &&
		    MAX(own, other) - MIN(own, other) <= ZF_NANOSECONDS_PER_DAY)
			counts[i] =
			        counts[i ^ 1] + (double)((ZfNumber)(own - other) / wanted->unit);
	}
}

static bool derive(const ZfArray *part, const ZfArray *axis, ZfCounting counting,
                   const ZfTimeUnits *wanted, ZfSearch *search, GError **error)
{
	g_autoptr(ZfArray) whole = zf_part_new_whole(part);

	if (part->conversion)
		return zf_fail(error, USAGE,
		               "%s has been converted already; give its units before that",
		               part->name);

	g_autoptr(ZfCoordinate) times = zf_load_times(whole, axis, search, error);

	if (!times)
		return false;
	if (times->time.unit == 0 || times->time.has_dates != wanted->has_dates)
		return zf_fail(error, USAGE, "%s does not hold the same kind of time as %s",
		               part->name, axis->name);

	double *counts = g_new0(double, times->length);

	for (uint64_t i = 0; i < times->length; i++)
		counts[i] = count_at(times, i, counting, wanted);
	if (counting.skips_leap_days && part != axis && whole->rank == 2 && whole->shape[1] == 2)
		keep_lengths(times, wanted, counts);
	zf_search_keep_for_later(
	        search, (ZfMatch){ .values = zf_derived_new(whole, whole->name, whole->dimensions,
	                                                    ZF_TYPE(FLOAT, 8), counts) });
	return true;
}

static bool count_one(ZfArray *part, const ZfArray *axis, ZfCounting counting,
                      const ZfTimeUnits *wanted, ZfSearch *search, GError **error)
{
	if (zf_search_is_fresh(search) && !derive(part, axis, counting, wanted, search, error))
		return false;
	zf_show_derived(part, zf_search_recall(search)->values);
	zf_part_set_attribute(part, "units", counting.units);
	zf_part_set_attribute(part, "calendar",
	                      wanted->has_dates ? zf_calendar_name(wanted->calendar) : NULL);
	zf_part_set_attribute(part, "dtype", NULL);
	return true;
}

bool zf_count_anew(ZfArray *part, ZfArray *bounds, ZfCounting counting, ZfSearch *search,
                   GError **error)
{
	ZfTimeUnits own, wanted;

	zf_find_time_units(part, &own);
	return parse_units(part, &own, counting, &wanted, error) &&
	       (!bounds || count_one(bounds, part, counting, &wanted, search, error)) &&
	       count_one(part, part, counting, &wanted, search, error);
}
