#include "zarrfs/cli/commands.h"

#include <inttypes.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/mounted_file.h"
#include "zarrfs/cli/progress_bar.h"
#include "zarrfs/cli/session.h"
#include "zarrfs/export/warm.h"
#include "zarrfs/report/reports.h"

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

/* The mount keeps what is read through it, in its own caches. */
static bool warm_mount(const ZfOptions *options, GError **error)
{
	static const char *const files[] = { "native.nc", "data.nc", "maps.nc", "series.nc", NULL };
	g_autoptr(cJSON) info = zf_ask_mount(options->addresses->pdata[0], options->folders->str,
	                                     ZF_INFO_FILE, error);
	ZfProgressBar bar = { .started = g_get_monotonic_time() };

	if (!info)
		return false;
	if (options->tiers.folder || options->tiers.servers ||
	    !cJSON_IsTrue(zf_json_get(info, "keeps_chunks")))
		return zf_fail(
		        error, USAGE,
		        "for a folder of a mount, warm fills the --cache-dir or --cache-pool that it was mounted with; for another, give the store's address");

	g_autofree char *path = zf_find_mounted_file(options, files, error);
	bool ok = path && zf_copy_mounted_file(path, -1, zf_progress_bar_show, &bar, error);
	g_autofree char *size = zf_format_size(bar.done);

	zf_progress_bar_end(&bar);
	printf("%s read through the mount\n", size);
	return ok;
}

/* What is already kept is not downloaded, which is all that resuming takes. */
bool zf_run_warm(const ZfOptions *given, GError **error)
{
	ZfOptions options = *given;
	g_auto(ZfSession) session = { 0 };
	ZfProgressBar bar = { .stats = &session.stats,
		              .unit = "chunks",
		              .started = g_get_monotonic_time() };

	if (zf_names_mounted_folder(given))
		return warm_mount(given, error);
	if (!options.tiers.folder && !options.tiers.servers)
		return zf_fail(error, USAGE, "warm needs --cache-dir or --cache-pool");
	options.engine.spill_size = 0; /* nothing will be read */
	options.memory = MIN(options.memory, ZF_GIB);
	if (!zf_session_open(&session, &options, error))
		return false;

	g_autoptr(ZfSubset) subset = zf_tree_subset(session.tree);
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(subset->dataset);
	bool ok = zf_warm(zf_engine_loader(session.tree->engine), arrays, zf_progress_bar_show,
	                  &bar, error);
	g_autofree char *written = zf_format_size(session.stats.values[ZF_TIER_WRITTEN_BYTES]),
	                *found = zf_format_size(session.stats.values[ZF_TIER_READ_BYTES]);

	zf_progress_bar_end(&bar);
	printf("%" PRIu64 " chunks: %s added, %s there already\n", bar.done, written, found);
	return ok && check_kept(session.services.tiers, &session.stats, error);
}
