/* Many runs of a forecast along valid time: one lead of each, or the shortest that is written. */
#include "zarrfs/select/forecast.h"

#include <math.h>

#include "zarrfs/array/in_memory.h"
#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/picks.h"
#include "zarrfs/select/probe.h"

#define MOST_RUNS 10000 /* for the best, since each has to be looked at */
#define MOST_PAIRS 10000000
#define BATCH 64

/* A run and a lead, by their positions. */
typedef struct {
	double valid, lead; /* in seconds */
	uint32_t run, step;
} Pair;

typedef struct {
	const ZfForecast *forecast;
	ZfSearch *search;
	ZfCoordinate *starts, *leads;
	GArray *pairs;
} Chooser;

static void clear_chooser(Chooser *chooser)
{
	g_clear_pointer(&chooser->starts, zf_coordinate_unref);
	g_clear_pointer(&chooser->leads, zf_coordinate_unref);
	g_array_unref(chooser->pairs);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Chooser, clear_chooser)

static Pair *pair_at(const GArray *pairs, size_t n)
{
	return &g_array_index(pairs, Pair, n);
}

/* One whose run or lead is missing has no valid time. */
static void add_pair(const Chooser *chooser, uint64_t run, uint64_t step)
{
	double lead = (double)zf_seconds_of_duration(chooser->leads, &chooser->leads->time, step);
	Pair pair = { (double)zf_seconds_of_date(chooser->starts, run) + lead, lead, run, step };

	if (!isnan(pair.valid))
		g_array_append_val(chooser->pairs, pair);
}

static int compare_pairs(const void *a, const void *b)
{
	const Pair *one = a, *other = b;

	return ZF_ORDER(one->valid, other->valid) ?: ZF_ORDER(one->lead, other->lead);
}

static bool choose_lead(const Chooser *chooser, const char *text, GError **error)
{
	g_auto(ZfPicks) picks = zf_picks_begin(chooser->leads);
	g_autofree char *trimmed = g_strstrip(g_strdup(text));

	if (!zf_pick_labels(&picks, &(ZfItem){ .is_single = true, .from = trimmed }, error))
		return false;
	if (picks.count > 1)
		return zf_fail(error, USAGE, "the archive has this lead time twice");
	for (uint64_t run = 0; run < chooser->starts->length; run++)
		add_pair(chooser, run, g_array_index(picks.segments, ZfSegment, 0).start);
	g_array_sort(chooser->pairs, compare_pairs);
	return true;
}

static ZfPins pins_of(const Chooser *chooser, const Pair *pair)
{
	return (ZfPins){ { zf_pin_at(chooser->forecast->runs.array, pair->run),
		           zf_pin_at(chooser->forecast->leads.array, pair->step) } };
}

/* Returns where the pairs of the first valid time that it has not asked for begin. */
static size_t prefetch_shortest(const Chooser *chooser, const ZfProbe *probe, size_t at)
{
	for (size_t count = 0; at < chooser->pairs->len; at++) {
		const Pair *pair = pair_at(chooser->pairs, at);
		ZfPins pins = pins_of(chooser, pair);

		if (at > 0 && pair[-1].valid == pair->valid)
			continue;
		if (count++ == BATCH)
			break;
		zf_probe_prefetch(probe, &pins);
	}
	return at;
}

static bool keep_written(const Chooser *chooser, const ZfDataset *subset, GError **error)
{
	g_autoptr(GPtrArray) variables =
	        zf_probed_variables(subset, chooser->forecast->runs.uses, false);
	g_autoptr(GArray) kept = g_array_new(false, false, sizeof(Pair));
	ZfProbe probe = { variables, chooser->search->values };

	for (size_t at = 0, asked = 0; at < chooser->pairs->len && !probe.error; at++) {
		const Pair *pair = pair_at(chooser->pairs, at);
		ZfPins pins = pins_of(chooser, pair);

		asked = at == asked ? prefetch_shortest(chooser, &probe, at) : asked;
		if ((kept->len == 0 || pair_at(kept, kept->len - 1)->valid != pair->valid) &&
		    zf_probe_is_written(&probe, &pins))
			g_array_append_vals(kept, pair, 1);
	}
	g_array_append_vals(g_array_set_size(chooser->pairs, 0), kept->data, kept->len);
	return zf_probe_finish(&probe, error);
}

static bool choose_best(const Chooser *chooser, const ZfDataset *subset, GError **error)
{
	const ZfForecastAxis *runs = &chooser->forecast->runs;
	uint64_t last;

	if (!zf_find_written_end(&(ZfWrittenAxis){ subset, runs->uses, runs->array, chooser->starts,
	                                           chooser->search->values, "run" },
	                         true, &last, error))
		return false;
	if (last >= MOST_RUNS || (last + 1) * chooser->leads->length > MOST_PAIRS)
		return zf_fail(
		        error, USAGE,
		        "each run has to be looked at, and the limit is %d; select fewer first",
		        MOST_RUNS);
	for (uint64_t rank = 0; rank <= last; rank++)
		for (uint64_t step = 0; step < chooser->leads->length; step++)
			add_pair(chooser, zf_coordinate_index_of_rank(chooser->starts, rank), step);
	g_array_sort(chooser->pairs, compare_pairs);
	return keep_written(chooser, subset, error);
}

static ZfIndices *list_positions(const GArray *pairs, bool are_of_leads)
{
	g_autoptr(GArray) segments = zf_segments_new();

	for (guint i = 0; i < pairs->len; i++)
		zf_segments_add(segments,
		                are_of_leads ? pair_at(pairs, i)->step : pair_at(pairs, i)->run, 1,
		                1);
	return zf_indices_new(segments);
}

static ZfArray *derive_times(const Chooser *chooser)
{
	const GArray *pairs = chooser->pairs;
	ZfArray like = { .path = chooser->forecast->leads.array->path,
		         .rank = 1,
		         .shape = { pairs->len } };
	double *times = g_new(double, pairs->len);

	for (guint i = 0; i < pairs->len; i++)
		times[i] = pair_at(pairs, i)->valid;
	return zf_derived_new(&like, ZF_VALID_TIME, (const char *[]){ ZF_VALID_TIME },
	                      ZF_TYPE(FLOAT, 8), times);
}

/* NULL with no error if the leads have no bounds, or those have a gap. */
static ZfArray *derive_bounds(const Chooser *chooser, GError **error)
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
		const Pair *pair = pair_at(pairs, i / 2);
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

static bool check_run(const Chooser *chooser, const Pair *pair, GError **error)
{
	return zf_check_run(&(ZfRun){ chooser->forecast->runs.array, chooser->forecast->leads.array,
	                              chooser->starts, pair->run },
	                    chooser->search, error);
}

/* Keeps a match for the runs and one for the leads, and leaves both to be recalled. */
static bool find_matches(const ZfDataset *subset, ZfSearch *search, const ZfForecast *forecast,
                         const char *lead, GError **error)
{
	g_auto(Chooser) chooser = { forecast, search,
		                    .pairs = g_array_new(false, false, sizeof(Pair)) };
	g_autoptr(GError) cause = NULL;
	guint recalled = search->recalled;

	chooser.starts = zf_search_load(search, forecast->runs.array, error);
	chooser.leads =
	        chooser.starts ? zf_search_load(search, forecast->leads.array, error) : NULL;
	if (!chooser.leads ||
	    !(lead ? choose_lead(&chooser, lead, error) : choose_best(&chooser, subset, error)))
		return false;
	if (chooser.pairs->len == 0)
		return zf_fail(error, USAGE, "this selects nothing");
	if (!check_run(&chooser, pair_at(chooser.pairs, 0), error))
		return false;

	ZfArray *bounds = derive_bounds(&chooser, &cause);
	uint64_t step = pair_at(chooser.pairs, 0)->step;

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
	search->recalled = recalled;
	return true;
}

static void add_times(ZfDataset *subset, const ZfForecast *forecast, const ZfMatch *match)
{
	ZfGroup *group = forecast->leads.group;
	ZfArray *time = zf_part_new(match->values);
	g_autoptr(GArray) uses = zf_find_uses(subset, ZF_VALID_TIME, NULL);

	ZF_EACH_USE (use, uses) {
		if (use->array->stored->rank > 1) {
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

	const ZfMatch *of_runs = zf_search_recall(search), *of_leads = zf_search_recall(search);
	const char *dimension = forecast->runs.array->dimensions[0],
	           *other = forecast->leads.array->dimensions[0];

	zf_uses_cut((ZfUse *)runs->data, runs->len, &of_runs->cut);
	zf_uses_cut((ZfUse *)leads->data, leads->len, &of_leads->cut);
	zf_tie_dimensions(subset, dimension, lead ? NULL : other, dimension);
	if (!zf_make_way_for_time(subset, forecast, dimension, error))
		return false;
	add_times(subset, forecast, of_runs);
	return true;
}
