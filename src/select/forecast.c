/* One run of a forecast archive, with its valid times in place of its lead times. */
#include "zarrfs/select/kinds.h"

#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/picks.h"
#include "zarrfs/select/rename.h"
#include "zarrfs/select/uses.h"
#include "zarrfs/select/valid_times.h"
#include "zarrfs/select/written.h"

#define TIME ZF_VALID_TIME

/* The coordinate of a dimension, or the scalar that a selection has left of one. */
typedef struct {
	ZfGroup *group;
	ZfArray *array;
	ZfTimeUnits units;
} Axis;

/* Such as the period of a wave. */
static bool is_other_duration(const char *standard_name)
{
	return standard_name && !strstr(standard_name, "forecast") &&
	       !strstr(standard_name, "lead") && !strstr(standard_name, "time") &&
	       !strstr(standard_name, "step");
}

static bool find_axis(const ZfDataset *dataset, bool has_dates, Axis *axis, GError **error)
{
	const char *kind = has_dates ? "dates" : "durations";
	size_t counts[2] = { 0 }; /* without and with the standard name */

	ZF_EACH (ZfGroup, group, dataset->groups) {
		ZF_EACH (ZfArray, array, group->arrays) {
			Axis found = { .group = group, .array = array };
			const char *name = zf_array_text(array, "standard_name");
			bool is_named = zf_is(name, has_dates ? ZF_RUN_NAME : ZF_LEAD_NAME);

			if (!zf_array_is_axis(array->stored) ||
			    (!has_dates && is_other_duration(name)) ||
			    !zf_type_is_quantity(array->type) ||
			    !zf_time_units_of(array, NULL, &found.units, NULL, NULL) ||
			    found.units.unit == 0 || found.units.has_dates != has_dates)
				continue;
			counts[is_named]++;
			*axis = is_named || counts[true] == 0 ? found : *axis;
		}
	}
	if (counts[false] + counts[true] == 0)
		return zf_fail(error, USAGE,
		               "this is no forecast archive, since no dimension holds %s", kind);
	return counts[counts[true] > 0] == 1 ||
	       zf_fail(error, USAGE,
	               "several dimensions hold %s; choose a group or variables first", kind);
}

static bool find_run(const ZfDataset *subset, const GArray *uses, ZfCoordinate *runs,
                     const ZfValues *values, const char *name, uint64_t *index, GError **error)
{
	g_auto(ZfPicks) picks = zf_picks_begin(runs);

	*index = 0;
	if (g_ascii_strcasecmp(name, ZF_LATEST_RUN) == 0)
		return !uses || zf_find_last_written(subset, uses, runs, values, index, error);
	if (!zf_pick_labels(&picks, &(ZfItem){ .is_single = true, .from = (char *)name }, error))
		return false;
	*index = g_array_index(picks.segments, ZfSegment, 0).start;

	g_autofree char *first = zf_coordinate_format(runs, *index);

	return picks.count == 1 ||
	       zf_fail(error, USAGE, "several runs lie in this period; the first is %s", first);
}

/* Those that are a pair of durations for each lead time, or NULL. */
static const ZfArray *bounds_of_leads(const Axis *lead)
{
	const char *name = zf_array_text(lead->array, "bounds");
	const ZfArray *bounds = name ? zf_group_follow(lead->group, name, NULL) : NULL;
	const ZfArray *stored = bounds ? bounds->stored : NULL;
	ZfTimeUnits units;

	return stored && stored->rank == 2 && bounds->rank == lead->array->rank + 1 &&
	                       zf_is(stored->dimensions[0], lead->array->stored->name) &&
	                       stored->shape[0] == lead->array->stored->shape[0] &&
	                       bounds->shape[bounds->rank - 1] == 2 &&
	                       zf_type_is_quantity(stored->type) &&
	                       zf_time_units_of(stored, lead->array, &units, NULL, NULL) &&
	                       units.unit > 0 && !units.has_dates
	               ? bounds
	               : NULL;
}

/* Bounds that have a gap are left to the lead times alone. */
static bool derive_times(const ZfRun *run, const ZfArray *bounds, const ZfSearch *search,
                         ZfMatch *match, GError **error)
{
	g_autoptr(GError) cause = NULL;

	match->values = zf_derive_valid_times(run, run->leads, search, error);
	if (match->values && bounds)
		match->bounds = zf_derive_valid_times(run, bounds, search, &cause);
	if (cause && !zf_error_is(cause, UNSUPPORTED)) {
		g_clear_pointer(&match->values, zf_array_free);
		g_propagate_error(error, g_steal_pointer(&cause));
	}
	return match->values != NULL;
}

static const ZfMatch *match_run(const ZfDataset *subset, const GArray *uses, const Axis *runs,
                                const Axis *lead, ZfSearch *search, const char *name,
                                GError **error)
{
	const ZfMatch *known = zf_search_recall(search);

	if (known)
		return known;

	g_autoptr(ZfCoordinate) starts = zf_search_load(search, runs->array, error);
	ZfRun run = { .runs = runs->array, .leads = lead->array, .starts = starts };
	ZfMatch match = { .cut.drops = true };

	if (!starts || !find_run(subset, uses, starts, search->values, name, &run.index, error) ||
	    !zf_check_run(&run, search, error) ||
	    !derive_times(&run, bounds_of_leads(lead), search, &match, error))
		return NULL;
	match.cut.positions = zf_indices_range(run.index, run.index + 1);
	return zf_search_keep(search, match);
}

/* Tools take an array called time_bnds for the bounds of time, so that moves too. */
static bool make_way_for_time(ZfDataset *subset, const Axis *run, const Axis *lead, GError **error)
{
	g_autoptr(GHashTable) variables = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) dimensions = g_hash_table_new(g_str_hash, g_str_equal);
	bool is_run = zf_is(run->array->name, TIME), is_lead = zf_is(lead->array->name, TIME);

	g_hash_table_insert(variables, TIME,
	                    is_run    ? "reference_time"
	                    : is_lead ? "lead_time"
	                              : "stored_time");
	g_hash_table_insert(variables, ZF_VALID_BOUNDS,
	                    is_run    ? "reference_time_bnds"
	                    : is_lead ? "lead_time_bnds"
	                              : "stored_time_bnds");
	if (lead->array->rank > 0)
		g_hash_table_insert(dimensions, (void *)lead->array->dimensions[0], TIME);
	zf_part_set_attribute(run->array, "standard_name", ZF_RUN_NAME);
	zf_part_set_attribute(run->array, "axis", NULL);
	zf_part_set_attribute(lead->array, "axis", NULL);
	return zf_rename(subset, variables, dimensions, error) &&
	       (!zf_group_find_child(lead->group, TIME) ||
	        zf_fail(error, USAGE, "a group is called \"" TIME "\" already"));
}

/* A part of the derived array that is cut as `like` is. */
static ZfArray *add_like(ZfGroup *group, const ZfArray *derived, const ZfArray *like)
{
	ZfArray *part = zf_part_new(derived);

	for (size_t d = 0; d < derived->rank; d++)
		zf_part_set_indices(part, d, like->indices[d], false);
	if (like->rank < derived->rank)
		zf_part_drop_dimension(part, 0);
	memcpy(part->dimensions, like->dimensions, like->rank * sizeof *like->dimensions);
	g_ptr_array_add(group->arrays, part);
	zf_group_sort(group);
	return part;
}

/* The seconds leave out leap seconds, as every calendar but utc does. */
static const char *calendar_of(const Axis *run)
{
	const char *calendar = zf_array_text(run->array, "calendar");

	if (zf_type_is_time(run->array->type) || run->units.has_leap_seconds)
		return "proleptic_gregorian";
	return calendar && zf_is_name_of(run->units.calendar, calendar)
	               ? calendar
	               : zf_calendar_name(run->units.calendar);
}

static ZfArray *add_time(const Axis *run, const Axis *lead, const ZfMatch *match)
{
	const ZfArray *bounds = match->bounds ? bounds_of_leads(lead) : NULL;
	ZfArray *time = add_like(lead->group, match->values, lead->array);

	zf_part_set_attribute(time, "standard_name", TIME);
	zf_part_set_attribute(time, "units", "seconds since " G_STRINGIFY(ZF_VALID_EPOCH) "-01-01");
	zf_part_set_attribute(time, "calendar", calendar_of(run));
	if (bounds && !zf_group_find_child(lead->group, ZF_VALID_BOUNDS))
		zf_part_set_attribute(time, "bounds",
		                      add_like(lead->group, match->bounds, bounds)->name);
	return time;
}

/* Whichever of the two is not the dimension's own coordinate. */
static void name_times(ZfDataset *subset, const Axis *lead, const ZfArray *time)
{
	g_autoptr(GArray) uses = zf_find_uses(subset, TIME, NULL);

	for (guint i = 0; time->rank > 0 && i < uses->len; i++)
		if (g_array_index(uses, ZfUse, i).array != time)
			zf_use_name_coordinate(&g_array_index(uses, ZfUse, i), lead->array);
	ZF_EACH (ZfGroup, group, subset->groups)
		ZF_EACH (ZfArray, array, group->arrays)
			if (time->rank == 0 &&
			    zf_array_lists(array, "coordinates", lead->array->name))
				zf_use_name_coordinate(&(ZfUse){ .group = group, .array = array },
				                       time);
}

/* `run` is a date or "latest". */
static bool select_run(ZfDataset *subset, ZfSearch *search, const char *run, GError **error)
{
	Axis runs = { 0 }, leads = { 0 };

	if (!find_axis(subset, true, &runs, error) || !find_axis(subset, false, &leads, error))
		return false;

	g_autoptr(GArray) uses =
	        runs.array->rank ? zf_find_uses_like(subset, runs.array, 0, error) : NULL;
	g_autoptr(GArray) lead_uses = leads.array->rank && (uses || !runs.array->rank)
	                                      ? zf_find_uses_like(subset, leads.array, 0, error)
	                                      : NULL;

	if ((runs.array->rank && !uses) || (leads.array->rank && !lead_uses))
		return false;

	const ZfMatch *match = match_run(subset, uses, &runs, &leads, search, run, error);

	if (match && uses)
		zf_uses_cut((ZfUse *)uses->data, uses->len, &match->cut);
	if (!match || !make_way_for_time(subset, &runs, &leads, error))
		return false;
	name_times(subset, &leads, add_time(&runs, &leads, match));
	return true;
}

/* Without colons, which GDAL misreads in a path, and to the hour if that tells the runs apart. */
static char *name_of_run(const ZfCoordinate *runs, uint64_t index)
{
	g_autofree char *text = zf_coordinate_format(runs, index);
	GString *name = g_string_new(text);
	ZfInstant minute = 60 * ZF_NANOSECONDS_PER_SECOND;

	g_string_replace(name, ":", "", 0);
	g_string_truncate(name, name->len - (runs->grain % (60 * minute) == 0 ? 4
	                                     : runs->grain % minute == 0      ? 2
	                                                                      : 0));
	return g_string_free(name, false);
}

GPtrArray *zf_list_runs(const ZfDataset *dataset, ZfSearch *search, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) cause = NULL;
	Axis run = { 0 }, lead = { 0 };

	if (!find_axis(dataset, true, &run, NULL) || !find_axis(dataset, false, &lead, NULL) ||
	    zf_array_size(run.array) == 0)
		return g_steal_pointer(&names);

	g_autoptr(ZfCoordinate) runs = zf_search_load(search, run.array, error);

	if (!runs)
		return NULL;
	if (!zf_check_run(&(ZfRun){ .runs = run.array, .leads = lead.array, .starts = runs },
	                  search, &cause)) {
		if (zf_error_is(cause, USAGE))
			return g_steal_pointer(&names);
		g_propagate_error(error, g_steal_pointer(&cause));
		return NULL;
	}
	for (uint64_t rank = 0, count = zf_coordinate_count_below(runs, NULL, true); rank < count;
	     rank++)
		g_ptr_array_add(names, name_of_run(runs, zf_coordinate_index_of_rank(runs, rank)));
	g_ptr_array_add(names, g_strdup(ZF_LATEST_RUN));
	return g_steal_pointer(&names);
}

static bool apply(ZfDataset *subset, const ZfStep *step, ZfSearch *search, GError **error)
{
	const ZfTerm *term = step->terms->pdata[0];

	return select_run(subset, search, term->name, error) || zf_fail_in_term(term, error);
}

bool zf_parse_forecast(ZfSelection *selection, const char *text, GError **error)
{
	static const ZfStepKind kind = { .apply = apply };

	return *zf_selection_add_name(selection, &kind, text)->name ||
	       zf_fail(error, USAGE, "no run is named");
}
