#include "zarrfs/select/pairs.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/picks.h"
#include "zarrfs/select/probe.h"

#define MOST_RUNS 10000 /* for the best, since each has to be looked at */
#define MOST_PAIRS 10000000
#define BATCH 64
#define RUNS_SAMPLED 3 /* for whether a variable is late */

bool zf_chooser_begin(ZfChooser *chooser, const ZfForecast *forecast, ZfSearch *search,
                      GError **error)
{
	*chooser =
	        (ZfChooser){ forecast, search, .pairs = g_array_new(false, false, sizeof(ZfPair)),
		             .late = g_ptr_array_new(),
		             .late_pairs = g_array_new(false, false, sizeof(ZfPair)) };
	chooser->starts = zf_search_load(search, forecast->runs.array, error);
	chooser->leads =
	        chooser->starts ? zf_search_load(search, forecast->leads.array, error) : NULL;
	return chooser->leads != NULL;
}

void zf_chooser_clear(ZfChooser *chooser)
{
	g_clear_pointer(&chooser->starts, zf_coordinate_unref);
	g_clear_pointer(&chooser->leads, zf_coordinate_unref);
	g_array_unref(chooser->pairs);
	g_ptr_array_unref(chooser->late);
	g_array_unref(chooser->late_pairs);
}

/* One whose run or lead is missing has no valid time. */
static void add_pair(const ZfChooser *chooser, uint64_t run, uint64_t step)
{
	double lead = (double)zf_seconds_of_duration(chooser->leads, &chooser->leads->time, step);
	ZfPair pair = { (double)zf_seconds_of_date(chooser->starts, run) + lead, lead, run, step };

	if (!isnan(pair.valid))
		g_array_append_val(chooser->pairs, pair);
}

static int compare_pairs(const void *a, const void *b)
{
	const ZfPair *one = a, *other = b;

	return ZF_ORDER(one->valid, other->valid) ?: ZF_ORDER(one->lead, other->lead);
}

bool zf_choose_lead(const ZfChooser *chooser, const char *text, GError **error)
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

static ZfPins pins_of(const ZfChooser *chooser, const ZfPair *pair)
{
	return (ZfPins){ { zf_pin_at(chooser->forecast->runs.array, pair->run),
		           zf_pin_at(chooser->forecast->leads.array, pair->step) } };
}

/* Returns where the pairs of the first valid time that it has not asked for begin. */
static size_t prefetch_shortest(const ZfChooser *chooser, const GArray *pairs, const ZfProbe *probe,
                                size_t at)
{
	for (size_t count = 0; at < pairs->len; at++) {
		const ZfPair *pair = zf_pair_at(pairs, at);
		ZfPins pins = pins_of(chooser, pair);

		if (at > 0 && pair[-1].valid == pair->valid)
			continue;
		if (count++ == BATCH)
			break;
		zf_probe_prefetch(probe, &pins);
	}
	return at;
}

/* Keeps for each valid time the first pair at which any of the variables is written. */
static bool keep_written(const ZfChooser *chooser, GArray *pairs, GPtrArray *variables,
                         GError **error)
{
	g_autoptr(GArray) kept = g_array_new(false, false, sizeof(ZfPair));
	ZfProbe probe = { variables, chooser->search->values };

	for (size_t at = 0, asked = 0; at < pairs->len && !probe.error; at++) {
		const ZfPair *pair = zf_pair_at(pairs, at);
		ZfPins pins = pins_of(chooser, pair);

		asked = at == asked ? prefetch_shortest(chooser, pairs, &probe, at) : asked;
		if ((kept->len == 0 || zf_pair_at(kept, kept->len - 1)->valid != pair->valid) &&
		    zf_probe_is_written(&probe, &pins))
			g_array_append_vals(kept, pair, 1);
	}
	g_array_append_vals(g_array_set_size(pairs, 0), kept->data, kept->len);
	return zf_probe_finish(&probe, error);
}

static GArray *pins_at_lead_0(const ZfChooser *chooser)
{
	GArray *pins = g_array_new(false, false, sizeof(ZfPins));

	for (guint i = 0; i < chooser->pairs->len; i++)
		if (zf_pair_at(chooser->pairs, i)->lead == 0)
			g_array_append_vals(
			        pins, (ZfPins[]){ pins_of(chooser, zf_pair_at(chooser->pairs, i)) },
			        1);
	return pins;
}

static bool find_late(const ZfChooser *chooser, const ZfDataset *subset, GError **error)
{
	g_autoptr(GPtrArray) variables =
	        zf_probed_variables(subset, chooser->forecast->leads.uses, true);
	g_autoptr(GPtrArray) one = g_ptr_array_new();
	g_autoptr(GArray) pins = pins_at_lead_0(chooser);
	ZfProbe probe = { one, chooser->search->values };

	if (variables->len < 2 || pins->len == 0)
		return true;
	g_ptr_array_set_size(one, 1);
	ZF_EACH (ZfArray, variable, variables) {
		one->pdata[0] = variable;
		zf_probe_prefetch(&probe, (ZfPins *)pins->data);
	}
	ZF_EACH (ZfArray, variable, variables) {
		bool is_written = false;

		one->pdata[0] = variable;
		probe.best = 0;
		for (guint n = 0; n < RUNS_SAMPLED && !is_written; n++)
			is_written = zf_probe_is_written(
			        &probe, &g_array_index(pins, ZfPins,
			                               (pins->len - 1) * n / (RUNS_SAMPLED - 1)));
		if (!is_written)
			g_ptr_array_add(chooser->late, variable);
	}
	return zf_probe_finish(&probe, error);
}

/* They start as all the pairs. A valid time that no run has for them keeps that of the others. */
static bool choose_for_late(const ZfChooser *chooser, GError **error)
{
	g_autoptr(GArray) written = g_array_copy(chooser->late_pairs);
	guint at = 0;

	if (!keep_written(chooser, written, chooser->late, error))
		return false;
	g_array_set_size(chooser->late_pairs, 0);
	for (guint i = 0; i < chooser->pairs->len; i++) {
		const ZfPair *pair = zf_pair_at(chooser->pairs, i);

		while (at < written->len && zf_pair_at(written, at)->valid < pair->valid)
			at++;
		if (at < written->len && zf_pair_at(written, at)->valid == pair->valid)
			pair = zf_pair_at(written, at);
		g_array_append_vals(chooser->late_pairs, pair, 1);
	}
	return true;
}

bool zf_choose_best(const ZfChooser *chooser, const ZfDataset *subset, GError **error)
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
	g_array_append_vals(chooser->late_pairs, chooser->pairs->data, chooser->pairs->len);

	g_autoptr(GPtrArray) variables = zf_probed_variables(subset, runs->uses, false);

	return keep_written(chooser, chooser->pairs, variables, error) &&
	       find_late(chooser, subset, error) &&
	       (chooser->late->len == 0 || choose_for_late(chooser, error));
}
