#include "zarrfs/select/forecast.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/labels.h"
#include "zarrfs/select/rename.h"
#include "zarrfs/select/uses.h"
#include "zarrfs/select/written.h"
#include "zarrfs/zarr/derived.h"
#include "zarrfs/zarr/part.h"

#define TIME "time"
#define EPOCH "1970-01-01"
#define RUN_NAME "forecast_reference_time" /* CF's standard names */
#define LEAD_NAME "forecast_period"

/* The coordinate of a dimension, or the scalar that a selection has left of one. */
typedef struct {
	ZfGroup *group;
	ZfArray *array;
	ZfTimeUnits units;
} Axis;

static bool find_axis(const ZfDataset *dataset, bool has_dates, Axis *axis, GError **error)
{
	const char *kind = has_dates ? "dates" : "durations";
	size_t counts[2] = { 0 }; /* without and with the standard name */

	ZF_EACH (ZfGroup, group, dataset->groups) {
		ZF_EACH (ZfArray, array, group->arrays) {
			Axis found = { .group = group, .array = array };
			bool is_named = zf_is(zf_array_text(array, "standard_name"),
			                      has_dates ? RUN_NAME : LEAD_NAME);

			if (!zf_array_is_axis(array->stored) ||
			    !(zf_type_is_number(array->type) || zf_type_is_time(array->type)) ||
			    !zf_time_units_of(array, NULL, &found.units, &(ZfEncoding){ 0 },
			                      NULL) ||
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

/* In seconds, which a double holds exactly. All runs count from one epoch, so that files join. */
static ZfArray *derive_valid_times(const Axis *lead, const ZfCoordinate *runs, uint64_t run,
                                   ZfSearch *search, GError **error)
{
	g_autoptr(ZfCoordinate) leads = zf_search_load(search, lead->array->stored, error);
	ZfLabel start = zf_coordinate_at(runs, run);
	ZfInstant epoch, elapsed;

	if (!leads)
		return NULL;
	zf_parse_epoch(EPOCH, runs->time.calendar, &epoch, NULL);

	ZfArray *times = zf_derived_new(lead->array->stored, TIME, (const char *[]){ TIME },
	                                ZF_TYPE(FLOAT, 8));

	for (uint64_t i = 0; i < leads->length; i++) {
		if (isnan(start.number) ||
		    !zf_time_units_read(&leads->time, zf_coordinate_at(leads, i).number,
		                        zf_coordinate_precision(leads), &elapsed)) {
			zf_derived_free(times);
			return zf_fail_null(error, UNSUPPORTED, "%s has a missing value",
			                    lead->array->name);
		}
		zf_number_store(
		        times->type,
		        (ZfNumber)(start.period.first - epoch + elapsed - leads->time.epoch) /
		                ZF_NANOSECONDS_PER_SECOND,
		        times->elements + i * times->type.size);
	}
	return times;
}

static const ZfMatch *match_run(const ZfDataset *subset, const GArray *uses, const Axis *run,
                                const Axis *lead, ZfSearch *search, const char *name,
                                GError **error)
{
	const ZfMatch *known = zf_search_recall(search);

	if (known)
		return known;

	g_autoptr(ZfCoordinate) runs = zf_search_load(search, run->array, error);
	uint64_t index;
	ZfArray *times = runs && find_run(subset, uses, runs, search->values, name, &index, error)
	                         ? derive_valid_times(lead, runs, index, search, error)
	                         : NULL;

	return times ? zf_search_keep(
	                       search,
	                       (ZfMatch){ .cut = { .positions = zf_indices_range(index, index + 1),
	                                           .drops = true },
	                                  .values = times })
	             : NULL;
}

static bool make_way_for_time(ZfDataset *subset, const Axis *run, const Axis *lead, GError **error)
{
	g_autoptr(GHashTable) variables = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) dimensions = g_hash_table_new(g_str_hash, g_str_equal);

	g_hash_table_insert(variables, TIME,
	                    zf_is(run->array->name, TIME)    ? "reference_time"
	                    : zf_is(lead->array->name, TIME) ? "lead_time"
	                                                     : "stored_time");
	if (lead->array->rank > 0)
		g_hash_table_insert(dimensions, (void *)lead->array->dimensions[0], TIME);
	zf_part_set_attribute(run->array, "standard_name", RUN_NAME);
	zf_part_set_attribute(run->array, "axis", NULL);
	zf_part_set_attribute(lead->array, "axis", NULL);
	return zf_rename(subset, variables, dimensions, error) &&
	       (!zf_group_find_child(lead->group, TIME) ||
	        zf_fail(error, USAGE, "a group is called \"" TIME "\" already"));
}

static ZfArray *add_time(const Axis *run, const Axis *lead, const ZfArray *valid_times)
{
	ZfArray *time = zf_part_new(valid_times);
	const char *calendar = zf_type_is_time(run->array->type)
	                               ? "proleptic_gregorian"
	                               : zf_array_text(run->array, "calendar");

	zf_part_set_indices(time, 0, lead->array->indices[0], false);
	if (lead->array->rank == 0)
		zf_part_drop_dimension(time, 0);
	zf_part_set_attribute(time, "standard_name", TIME);
	zf_part_set_attribute(time, "units", "seconds since " EPOCH);
	zf_part_set_attribute(time, "calendar", calendar ? calendar : "standard");
	g_ptr_array_add(lead->group->arrays, time);
	zf_group_sort(lead->group);
	return time;
}

/* Whichever of the two is not the dimension's own coordinate. */
static void name_times(ZfDataset *subset, const Axis *lead, const ZfArray *time)
{
	g_autoptr(GArray) uses = zf_find_uses(subset, TIME, NULL);

	for (guint i = 0; time->rank > 0 && i < uses->len; i++)
		if (g_array_index(uses, ZfUse, i).array != time)
			zf_use_name_coordinate(&g_array_index(uses, ZfUse, i), lead->array);
	ZF_EACH (ZfGroup, group, subset->groups) {
		ZF_EACH (ZfArray, array, group->arrays) {
			const char *listed = zf_array_text(array, "coordinates");
			g_auto(GStrv) names = g_strsplit(listed ? listed : "", " ", -1);

			if (time->rank == 0 &&
			    g_strv_contains((const char **)names, lead->array->name))
				zf_use_name_coordinate(&(ZfUse){ .group = group, .array = array },
				                       time);
		}
	}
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
	name_times(subset, &leads, add_time(&runs, &leads, match->values));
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
	Axis run = { 0 }, lead = { 0 };

	if (!find_axis(dataset, true, &run, NULL) || !find_axis(dataset, false, &lead, NULL) ||
	    zf_array_size(run.array) == 0)
		return g_steal_pointer(&names);

	g_autoptr(ZfCoordinate) runs = zf_search_load(search, run.array, error);

	if (!runs)
		return NULL;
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
