/* One run of a forecast archive, with its valid times in place of its lead times. */
#include "zarrfs/select/kinds.h"

#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/forecast.h"
#include "zarrfs/select/picks.h"

#define TIME ZF_VALID_TIME

static bool find_by_contents(const ZfWrittenAxis *runs, const ZfForecast *forecast,
                             const ZfSearch *search, bool is_complete, uint64_t *index,
                             GError **error)
{
	g_autoptr(ZfCoordinate) leads =
	        is_complete ? zf_search_load(search, forecast->leads.array, error) : NULL;
	uint64_t count = leads ? zf_coordinate_count_below(leads, NULL, true) : 0, rank;

	if (is_complete && count == 0)
		return leads && zf_fail(error, USAGE, "there are no lead times");
	if (!(is_complete ? zf_find_complete_run(runs, forecast->leads.array,
	                                         zf_coordinate_index_of_rank(leads, count - 1),
	                                         &rank, error)
	                  : zf_find_written_end(runs, true, &rank, error)))
		return false;
	*index = zf_coordinate_index_of_rank(runs->coordinate, rank);
	return true;
}

static bool find_run(const ZfDataset *subset, const ZfForecast *forecast, ZfCoordinate *runs,
                     const ZfSearch *search, const char *name, uint64_t *index, GError **error)
{
	ZfWrittenAxis axis = { subset, forecast->runs.uses, forecast->runs.array,
		               runs,   search->values,      "run" };
	bool is_complete = g_ascii_strcasecmp(name, "complete") == 0;
	g_auto(ZfPicks) picks = zf_picks_begin(runs);

	*index = 0;
	if (is_complete && !axis.uses)
		return zf_fail(error, USAGE, "one run has been chosen already");
	if (is_complete || g_ascii_strcasecmp(name, ZF_LATEST_RUN) == 0)
		return !axis.uses ||
		       find_by_contents(&axis, forecast, search, is_complete, index, error);
	if (!zf_pick_labels(&picks, &(ZfItem){ .is_single = true, .from = (char *)name }, error))
		return false;
	*index = g_array_index(picks.segments, ZfSegment, 0).start;

	g_autofree char *first = zf_coordinate_format(runs, *index);

	return picks.count == 1 ||
	       zf_fail(error, USAGE, "several runs lie in this period; the first is %s", first);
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

static const ZfMatch *match_run(const ZfDataset *subset, const ZfForecast *forecast,
                                ZfSearch *search, const char *name, GError **error)
{
	const ZfForecastAxis *runs = &forecast->runs, *lead = &forecast->leads;
	const ZfMatch *known = zf_search_recall(search);

	if (known)
		return known;

	g_autoptr(ZfCoordinate) starts = zf_search_load(search, runs->array, error);
	ZfRun run = { .runs = runs->array, .leads = lead->array, .starts = starts };
	ZfMatch match = { .cut.drops = true };

	if (!starts || !find_run(subset, forecast, starts, search, name, &run.index, error) ||
	    !zf_check_run(&run, search, error) ||
	    !derive_times(&run, zf_bounds_of_leads(lead), search, &match, error))
		return NULL;
	match.cut.positions = zf_indices_range(run.index, run.index + 1);
	return zf_search_keep(search, match);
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

static ZfArray *add_time(const ZfForecast *forecast, const ZfMatch *match)
{
	const ZfForecastAxis *lead = &forecast->leads;
	const ZfArray *bounds = match->bounds ? zf_bounds_of_leads(lead) : NULL;
	ZfArray *time = add_like(lead->group, match->values, lead->array);

	zf_describe_valid_times(time, forecast);
	if (bounds && !zf_group_find_child(lead->group, ZF_VALID_BOUNDS))
		zf_part_set_attribute(time, "bounds",
		                      add_like(lead->group, match->bounds, bounds)->name);
	return time;
}

/* Whichever of the two is not the dimension's own coordinate. */
static void name_times(ZfDataset *subset, const ZfForecastAxis *lead, const ZfArray *time)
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

/* `run` is a date, "latest" or "complete". */
static bool select_run(ZfDataset *subset, ZfSearch *search, const ZfForecast *forecast,
                       const char *run, GError **error)
{
	const ZfMatch *match = match_run(subset, forecast, search, run, error);
	const GArray *uses = forecast->runs.uses;
	const ZfArray *leads = forecast->leads.array;

	if (match && uses)
		zf_uses_cut((ZfUse *)uses->data, uses->len, &match->cut);
	if (!match || !zf_make_way_for_time(subset, forecast,
	                                    leads->rank ? leads->dimensions[0] : NULL, error))
		return false;
	name_times(subset, &forecast->leads, add_time(forecast, match));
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
	g_auto(ZfForecast) forecast = { 0 };

	if (!zf_forecast_find(&forecast, dataset, NULL) || zf_array_size(forecast.runs.array) == 0)
		return g_steal_pointer(&names);

	g_autoptr(ZfCoordinate) runs = zf_search_load(search, forecast.runs.array, error);

	if (!runs)
		return NULL;
	if (!zf_check_run(&(ZfRun){ .runs = forecast.runs.array,
	                            .leads = forecast.leads.array,
	                            .starts = runs },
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
	g_auto(ZfForecast) forecast = { 0 };
	bool is_best = g_ascii_strcasecmp(term->name, "best") == 0;
	const char *lead =
	        zf_matches("^lead\\s*=", term->name) ? strchr(term->name, '=') + 1 : NULL;

	return (zf_forecast_find(&forecast, subset, error) &&
	        (is_best || lead ? zf_select_across_runs(subset, search, &forecast, lead, error)
	                         : select_run(subset, search, &forecast, term->name, error))) ||
	       zf_fail_in_term(term, error);
}

bool zf_parse_forecast(ZfSelection *selection, const char *text, GError **error)
{
	static const ZfStepKind kind = { .apply = apply };

	return *zf_selection_add_name(selection, &kind, text)->name ||
	       zf_fail(error, USAGE, "no run is named");
}
