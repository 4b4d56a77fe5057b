#include "zarrfs/cli/commands.h"

#include <inttypes.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/session.h"
#include "zarrfs/cli/table.h"
#include "zarrfs/engine/warm.h"

#define BAR 30

typedef struct {
	ZfStats *stats;
	gint64 started;
	uint64_t chunks;
} Progress;

static void show_progress(uint64_t done, uint64_t total, void *context)
{
	Progress *progress = context;
	double share = total ? (double)done / (double)total : 1;
	double seconds =
	        (double)(g_get_monotonic_time() - progress->started + 1) / G_TIME_SPAN_SECOND;
	g_autofree char *bar = g_strnfill((size_t)(share * BAR), '#');
	g_autofree char *rate = zf_format_size(
	        (uint64_t)((double)progress->stats->values[ZF_DOWNLOADED_BYTES] / seconds));
	g_autofree char *left = done ? zf_format_seconds(seconds / share - seconds) : g_strdup("?");

	progress->chunks = done;
	if (!zf_output_is_terminal())
		return;
	printf("\r[%-*s] %3.0f%%  %" PRIu64 " of %" PRIu64 " chunks  %s/s  %s left\033[K", BAR, bar,
	       100 * share, done, total, rate, left);
	fflush(stdout);
}

static bool check_kept(ZfTiers *tiers, ZfStats *stats, GError **error)
{
	uint64_t size = zf_tiers_size_needed(tiers);
	g_autofree char *needed = zf_format_size(size);

	if (stats->values[ZF_TIER_UNKEPT] > 0)
		return zf_fail(
		        error, FAILED, "%" PRIu64 " chunks were not kept: %s",
		        atomic_load(&stats->values[ZF_TIER_UNKEPT]),
		        stats->values[ZF_TIER_ERRORS] > 0
		                ? "a cache failed"
		                : "they are too large for --cache-size, or were written seconds ago, or the server gives no versions to check them by (see --immutable)");
	return size == 0 ||
	       zf_fail(error, FAILED,
	               "the selection does not fit; it needs a --cache-size of about %s", needed);
}

/* What is already kept is not downloaded, which is all that resuming takes. */
bool zf_run_warm(const ZfOptions *given, GError **error)
{
	ZfOptions options = *given;
	g_auto(ZfSession) session = { 0 };
	Progress progress = { &session.stats, g_get_monotonic_time() };

	if (!options.tiers.folder && !options.tiers.servers)
		return zf_fail(error, USAGE, "warm needs --cache-dir or --cache-pool");
	options.tree.engine.spill_size = 0; /* nothing will be read */
	options.memory = MIN(options.memory, ZF_GIB);
	if (!zf_session_open(&session, &options, error))
		return false;

	g_autoptr(ZfSource) source = zf_tree_source(session.tree);
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(source->dataset);
	bool ok = zf_warm(zf_engine_loader(session.tree->engine), arrays, show_progress, &progress,
	                  error);
	g_autofree char *written = zf_format_size(session.stats.values[ZF_TIER_WRITTEN_BYTES]),
	                *found = zf_format_size(session.stats.values[ZF_TIER_READ_BYTES]);

	printf("%s%" PRIu64 " chunks: %s added, %s there already\n",
	       zf_output_is_terminal() ? "\n" : "", progress.chunks, written, found);
	return ok && check_kept(session.services.tiers, &session.stats, error);
}
