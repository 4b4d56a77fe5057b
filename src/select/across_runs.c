/* Many runs of a forecast along valid time: one lead of each, or the shortest that is written. */
#include "zarrfs/select/forecast.h"

#include <math.h>

#include "zarrfs/array/in_memory.h"
#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/role.h"
#include "zarrfs/select/pairs.h"

static ZfIndices *list_positions(const GArray *pairs, bool are_of_leads)
{
	g_autoptr(GArray) segments = zf_segments_new();

	for (guint i = 0; i < pairs->len; i++)
		zf_segments_add(segments,
		                are_of_leads ? zf_pair_at(pairs, i)->step
		                             : zf_pair_at(pairs, i)->run,
		                1, 1);
	return zf_indices_new(segments);
}

static ZfArray *derive_times(const ZfChooser *chooser)
{
	const GArray *pairs = chooser->pairs;
	ZfArray like = { .path = chooser->forecast->leads.array->path,
		         .rank = 1,
		         .shape = { pairs->len } };
	double *times = g_new(double, pairs->len);

	for (guint i = 0; i < pairs->len; i++)
		times[i] = zf_pair_at(pairs, i)->valid;
	return zf_derived_new(&like, ZF_VALID_TIME, (const char *[]){ ZF_VALID_TIME },
	                      ZF_TYPE(FLOAT, 8), times);
}

/* NULL with no error if the leads have no bounds, or those have a gap. */
static ZfArray *derive_bounds(const ZfChooser *chooser, GError **error)
{
	const ZfArray *bounds = zf_bounds_of_leads(&chooser->forecast->leads);
	g_autoptr(ZfCoordinate) durations =
	        bounds ? zf_load_uncut_times(chooser->search, bounds, error) : NULL;
	const GArray *pairs = chooser->pairs;

	if (!durations)
		return NULL;

	ZfArray like = { .path = bounds->path, .rank = 2, .shape = { pairs->len, 2 } };
	g_autofree double *times = g_new(double, 2 * (size_t)pairs->len);

	for (size_t i = 0; i < 2 * (size_t)pairs->len; i++) {
		const ZfPair *pair = zf_pair_at(pairs, i / 2);
		uint64_t index =
		        2 * zf_indices_at(chooser->forecast->leads.array->indices[0], pair->step) +
		        i % 2;

		times[i] = pair->valid - pair->lead +
		           (double)zf_seconds_of_duration(durations,
		                                          durations->time.unit > 0
		                                                  ? &durations->time
		                                                  : &chooser->leads->time,
		                                          index);
		if (isnan(times[i]))
			return NULL;
	}
	return zf_derived_new(&like, ZF_VALID_BOUNDS,
	                      (const char *[]){ ZF_VALID_TIME, bounds->stored->dimensions[1] },
	                      ZF_TYPE(FLOAT, 8), g_steal_pointer(&times));
}

static bool check_run(const ZfChooser *chooser, const ZfPair *pair, GError **error)
{
	return zf_check_run(&(ZfRun){ chooser->forecast->runs.array, chooser->forecast->leads.array,
	                              chooser->starts, pair->run },
	                    chooser->search, error);
}

/* The first borrows the list of those variables. */
static void keep_late(const ZfChooser *chooser)
{
	const GArray *pairs = chooser->late->len ? chooser->late_pairs : NULL;

	zf_search_keep(chooser->search,
	               (ZfMatch){ .cut.positions = pairs ? list_positions(pairs, false) : NULL,
	                          .borrowed = g_bytes_new(chooser->late->pdata,
	                                                  chooser->late->len * sizeof(void *)) });
	zf_search_keep(chooser->search,
	               (ZfMatch){ .cut.positions = pairs ? list_positions(pairs, true) : NULL });
}

/* Keeps matches to be recalled: for the runs and the leads, then both for late variables. */
static bool find_matches(const ZfDataset *subset, ZfSearch *search, const ZfForecast *forecast,
                         const char *lead, GError **error)
{
	g_auto(ZfChooser) chooser = { 0 };
	g_autoptr(GError) cause = NULL;
	guint recalled = search->recalled;

	if (!zf_chooser_begin(&chooser, forecast, search, error) ||
	    !(lead ? zf_choose_lead(&chooser, lead, error)
	           : zf_choose_best(&chooser, subset, error)))
		return false;
	if (chooser.pairs->len == 0)
		return zf_fail(error, USAGE, "this selects nothing");
	if (!check_run(&chooser, zf_pair_at(chooser.pairs, 0), error))
		return false;

	ZfArray *bounds = chooser.late->len ? NULL : derive_bounds(&chooser, &cause);
	uint64_t step = zf_pair_at(chooser.pairs, 0)->step;

	if (cause) {
		g_propagate_error(error, g_steal_pointer(&cause));
		return false;
	}
	zf_search_keep(search, (ZfMatch){ .cut.positions = list_positions(chooser.pairs, false),
	                                  .values = derive_times(&chooser),
	                                  .bounds = bounds });
	zf_search_keep(search, (ZfMatch){ .cut = { lead ? zf_indices_range(step, step + 1)
	                                                : list_positions(chooser.pairs, true),
	                                           .drops = lead != NULL } });
	keep_late(&chooser);
	search->recalled = recalled;
	return true;
}

/* The parts that show these stored arrays, and the periods that they name. */
static GHashTable *find_late_parts(const GArray *uses, GBytes *list)
{
	GHashTable *parts = g_hash_table_new(NULL, NULL);
	size_t size;
	const ZfArray *const *late = g_bytes_get_data(list, &size);

	ZF_EACH_USE (use, uses) {
		for (size_t i = 0; i < size / sizeof(void *); i++) {
			if (use->array->stored != late[i])
				continue;
			g_hash_table_add(parts, use->array);
			g_hash_table_add(
			        parts, (void *)zf_group_find(
			                       use->group,
			                       zf_array_text(use->array, ZF_PERIOD_BOUNDS) ?: ""));
		}
	}
	return parts;
}

static void cut(const GArray *uses, const ZfMatch *usual, const ZfMatch *of_late, GHashTable *late)
{
	g_autoptr(GArray) others = g_array_new(false, false, sizeof(ZfUse)),
	                  own = g_array_new(false, false, sizeof(ZfUse));

	ZF_EACH_USE (use, uses)
		g_array_append_vals(g_hash_table_contains(late, use->array) ? own : others, use, 1);
	zf_uses_cut((ZfUse *)others->data, others->len, &usual->cut);
	if (own->len > 0)
		zf_uses_cut((ZfUse *)own->data, own->len, &of_late->cut);
}

static void add_times(ZfDataset *subset, const ZfForecast *forecast, const ZfMatch *match,
                      GHashTable *late)
{
	ZfGroup *group = forecast->leads.group;
	ZfArray *time = zf_part_new(match->values);
	g_autoptr(GArray) uses = zf_find_uses(subset, ZF_VALID_TIME, NULL);

	ZF_EACH_USE (use, uses) {
		if (g_hash_table_contains(late, use->array)) {
			zf_part_set_attribute(use->array, ZF_OWN_RUNS,
			                      "it has no lead 0, and is from an earlier run there");
		} else if (use->array->stored->rank > 1) {
			zf_use_name_coordinate(use, forecast->runs.array);
			zf_use_name_coordinate(use, forecast->leads.array);
		}
	}
	zf_describe_valid_times(time, forecast);
	g_ptr_array_add(group->arrays, time);
	if (match->bounds && !zf_group_find_child(group, ZF_VALID_BOUNDS)) {
		g_ptr_array_add(group->arrays, zf_part_new(match->bounds));
		zf_part_set_attribute(time, "bounds", ZF_VALID_BOUNDS);
	}
	zf_group_sort(group);
}

bool zf_select_across_runs(ZfDataset *subset, ZfSearch *search, const ZfForecast *forecast,
                           const char *lead, GError **error)
{
	const GArray *runs = forecast->runs.uses, *leads = forecast->leads.uses;

	if (!runs || !leads)
		return zf_fail(error, USAGE, "one %s has been chosen already",
		               runs ? "lead time" : "run");
	if (search->recalled == search->matches->len &&
	    !find_matches(subset, search, forecast, lead, error))
		return false;

	const ZfMatch *of_runs = zf_search_recall(search), *of_leads = zf_search_recall(search),
	              *late_runs = zf_search_recall(search), *late_leads = zf_search_recall(search);
	g_autoptr(GHashTable) late = find_late_parts(leads, late_runs->borrowed);
	const char *dimension = forecast->runs.array->dimensions[0],
	           *other = forecast->leads.array->dimensions[0];

	cut(runs, of_runs, late_runs, late);
	cut(leads, of_leads, late_leads, late);
	zf_tie_dimensions(subset, dimension, lead ? NULL : other, dimension);
	if (!zf_make_way_for_time(subset, forecast, dimension, error))
		return false;
	add_times(subset, forecast, of_runs, late);
	return true;
}
