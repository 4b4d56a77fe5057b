/* The step of `calendar`: it leaves out 29 February, and counts the other dates without it. */
#include "zarrfs/select/kinds.h"

#include <math.h>

#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/query.h"
#include "zarrfs/select/shaping/conversion.h"

static bool has_daily_steps(ZfCoordinate *dates)
{
	ZfInstant last = 0;

	for (uint64_t rank = 0, count = zf_coordinate_count_below(dates, NULL, true); rank < count;
	     rank++) {
		ZfInstant own = zf_coordinate_at(dates, zf_coordinate_index_of_rank(dates, rank))
		                        .period.first;

		if (rank > 0 && own > last && own - last <= ZF_NANOSECONDS_PER_DAY)
			return true;
		last = own;
	}
	return false;
}

/* A total that is stamped at midnight, at the end of its period, is of the day before. */
static bool is_of_leap_day(const ZfCoordinate *dates, const ZfCoordinate *bounds, uint64_t index)
{
	ZfLabel stamp = zf_coordinate_at(dates, index);
	ZfInstant instant = stamp.period.first;

	if (isnan(stamp.number))
		return false;
	if (bounds) {
		ZfInstant one = zf_coordinate_at(bounds, 2 * index).period.first,
		          other = zf_coordinate_at(bounds, 2 * index + 1).period.first;

		instant -= one != other && MAX(one, other) == instant;
	}
	return zf_is_leap_day(instant, dates->time.calendar);
}

/* Sets no `bounds` unless each step has two. */
static bool load_bounds(const ZfQuery *query, const ZfArray *axis, ZfCoordinate **bounds,
                        GError **error)
{
	g_autoptr(GHashTable) roles = zf_roles_new(query->subset, NULL);
	const ZfArray *array = ((const ZfRole *)g_hash_table_lookup(roles, axis))->bounds;

	if (!array || array->rank != 2 || zf_array_size(array) != 2 * axis->shape[0])
		return true;

	g_autoptr(ZfArray) part = zf_part_new(array);

	if (!zf_is(part->dimensions[0], axis->dimensions[0]))
		zf_part_transpose(part, (const size_t[]){ 1, 0 });
	*bounds = zf_load_times(part, axis, query->search, error);
	return *bounds != NULL;
}

/* A monthly mean that is stamped on the month's last day is not that day's. */
static bool pick_other_days(ZfPicks *picks, const ZfQuery *query, const GArray *uses,
                            const ZfArray *array, GError **error)
{
	ZfCoordinate *dates = picks->coordinate;
	g_autoptr(ZfCoordinate) bounds = NULL;

	if (dates->time.has_dates && !load_bounds(query, array, &bounds, error))
		return false;
	for (uint64_t i = 0; i < dates->length; i++)
		if (!dates->time.has_dates || !is_of_leap_day(dates, bounds, i))
			zf_picks_add(picks, i, 0);
	if (picks->count == 0)
		return zf_fail(error, USAGE, "this selects nothing; every step is on 29 February");
	return picks->count == dates->length || has_daily_steps(dates) ||
	       zf_fail(error, USAGE,
	               "%s has a step on 29 February, and its steps are longer than a day; select the others first",
	               array->name);
}

static bool check_no_leap_day(const ZfArray *array, const ZfSearch *search, GError **error)
{
	g_autoptr(ZfCoordinate) dates = zf_search_load(search, array, error);

	for (uint64_t i = 0; dates && i < dates->length; i++)
		if (is_of_leap_day(dates, NULL, i))
			return zf_fail(error, USAGE, "%s is no axis, and has a date on 29 February",
			               array->name);
	return dates != NULL;
}

/* The same unit and epoch, if the tools know that unit and the calendar has that day. */
static char *units_for(const ZfArray *array, const ZfTimeUnits *units)
{
	const char *stated = zf_array_text(array, "units");
	const ZfTimeUnit *unit = zf_time_unit_named(units->name);

	if (stated && !zf_type_is_time(array->type) && unit &&
	    zf_unit_nanoseconds(unit) == units->unit &&
	    !zf_is_leap_day(units->epoch, units->calendar))
		return g_strdup(stated);
	return g_strdup("seconds since 1970-01-01");
}

static bool has_leap_days(const ZfArray *array, const ZfRole *role, ZfTimeUnits *units)
{
	return role->is_coordinate && !role->bounded && zf_array_size(array) > 0 &&
	       zf_find_time_units(array, units) && units->has_dates &&
	       units->calendar != ZF_365_DAYS;
}

static bool cut_axes(ZfDataset *subset, GHashTable *roles, ZfSearch *search, GError **error)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(subset);
	g_autoptr(GHashTable) done = g_hash_table_new(g_str_hash, g_str_equal);
	ZfTimeUnits units;

	ZF_EACH (ZfArray, array, arrays) {
		if (!has_leap_days(array, g_hash_table_lookup(roles, array), &units))
			continue;
		if (units.calendar == ZF_360_DAYS)
			return zf_fail(
			        error, USAGE,
			        "%s is in the calendar 360_day, which has 30 February and no 31st",
			        array->name);
		if (zf_array_is_axis(array) && g_hash_table_add(done, array->name) &&
		    !zf_cut_by_query(&(ZfQuery){ subset, search, NULL,
		                                 &(ZfTermSubject){ .dimension = array->name },
		                                 pick_other_days },
		                     error))
			return false;
	}
	return true;
}

static bool apply(ZfDataset *subset, const ZfStep *step, ZfSearch *search, GError **error)
{
	g_autoptr(GHashTable) roles = zf_roles_new(subset, NULL);
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(subset);
	ZfTimeUnits units;
	bool has_dates = false;

	if (!cut_axes(subset, roles, search, error))
		return false;
	ZF_EACH (ZfArray, array, arrays) {
		const ZfRole *role = g_hash_table_lookup(roles, array);

		has_dates |= zf_find_time_units(array, &units) && units.has_dates;
		if (!has_leap_days(array, role, &units))
			continue;
		subset->skips_leap_days = true;

		g_autofree char *text = units_for(array, &units);

		if ((zf_search_is_fresh(search) && !role->holds_periods &&
		     !zf_array_is_axis(array) && !check_no_leap_day(array, search, error)) ||
		    !zf_count_anew(array, (ZfArray *)role->bounds,
		                   (ZfCounting){ text, .skips_leap_days = true }, search, error))
			return false;
	}
	return has_dates || zf_fail(error, USAGE, "no coordinate holds dates");
}

bool zf_parse_calendar_choice(ZfSelection *selection, const char *text, GError **error)
{
	static const ZfStepKind kind = { .apply = apply };
	ZfCalendar calendar;

	if (!zf_parse_calendar(text, &calendar, NULL) || calendar != ZF_365_DAYS)
		return zf_fail_value(error, text,
		                     "not noleap, the one calendar that steps can be put into");
	return zf_selection_add_name(selection, &kind, text) != NULL;
}
