#include "zarrfs/tree/refresher.h"

#include <pthread.h>
#include <signal.h>

#include "zarrfs/base/util.h"
#include "zarrfs/tree/browse.h"
#include "zarrfs/tree/opening.h"

#define SWEEP_PERIOD (200 * G_TIME_SPAN_MILLISECOND)
#define LISTING_KEPT_FOR G_TIME_SPAN_MINUTE
#define MOST_AT_ONCE 64

struct ZfRefresher {
	ZfTree *tree;
	ZfRefresherCalls calls;
	GThreadPool *refreshes; /* so that a server which is silent holds up only its own */
	pthread_t thread;
	atomic_bool stopping;
};

static sigset_t hangup(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	return signals;
}

void zf_refresher_reserve_signal(void)
{
	sigset_t signals = hangup();

	pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

static bool await_signal(gint64 microseconds)
{
	sigset_t signals = hangup();
	struct timespec wait = { microseconds / G_USEC_PER_SEC,
		                 microseconds % G_USEC_PER_SEC * 1000 };

	return sigtimedwait(&signals, NULL, &wait) == SIGHUP;
}

static void refresh(void *data, void *context)
{
	g_autoptr(ZfDatasetDir) folder = data;
	ZfRefresher *refresher = context;
	ZfLog *log = refresher->tree->services.log;
	g_autofree char *prefix =
	        folder->parent ? zf_tree_prefix(refresher->tree, folder) : g_strdup("");
	g_autoptr(GError) error = NULL;

	if (zf_refresh_dataset(refresher->tree, folder, &error))
		zf_log(log, ZF_LOG_INFO, "%sthe store has been read afresh", prefix);
	else if (!refresher->stopping)
		zf_log(log, ZF_LOG_ERROR, "%scannot refresh, so the files stay as they were: %s",
		       prefix, error->message);
	folder->is_refreshing = false;
}

static void refresh_if_due(ZfRefresher *refresher, ZfDatasetDir *folder, bool is_signalled)
{
	gint64 period = (gint64)folder->spec->options->refresh;

	folder->is_due |= is_signalled;
	if (folder->kind != ZF_DATASET || folder->is_refreshing || folder->spec->is_withdrawn ||
	    !(folder->is_due ||
	      (period && g_get_monotonic_time() - folder->refreshed_at >= period)))
		return;
	folder->is_due = false;
	folder->is_refreshing = true;
	g_thread_pool_push(refresher->refreshes, zf_dataset_dir_hold(folder), NULL);
}

static void sweep(ZfRefresher *refresher, bool is_signalled)
{
	ZfTree *tree = refresher->tree;
	g_autoptr(GPtrArray) folders = zf_dataset_dir_table_active(tree->folders),
	                     surplus = g_ptr_array_new_with_free_func(g_free);

	ZF_EACH (ZfDatasetDir, folder, folders) {
		zf_expire_listing(folder,
		                  g_get_monotonic_time() - (is_signalled ? 0 : LISTING_KEPT_FOR));
		refresh_if_due(refresher, folder, is_signalled);
	}
	zf_close_datasets(tree, folders, surplus);
	zf_tree_sweep(tree);
	zf_dir_table_add_surplus(tree->dir_table, surplus);
	refresher->calls.after_sweep(refresher->calls.context, surplus);
}

static void *keep_fresh(void *context)
{
	ZfRefresher *refresher = context;

	for (bool is_signalled; is_signalled = await_signal(SWEEP_PERIOD), !refresher->stopping;) {
		if (is_signalled)
			refresher->calls.on_hangup(refresher->calls.context);
		sweep(refresher, is_signalled);
	}
	g_thread_pool_free(refresher->refreshes, false, true);
	return NULL;
}

ZfRefresher *zf_refresher_start(ZfTree *tree, const ZfRefresherCalls *calls)
{
	ZfRefresher *refresher = g_new(ZfRefresher, 1);

	*refresher = (ZfRefresher){ .tree = tree,
		                    .calls = *calls,
		                    .refreshes = g_thread_pool_new(refresh, refresher, MOST_AT_ONCE,
		                                                   false, NULL) };
	if (pthread_create(&refresher->thread, NULL, keep_fresh, refresher) != 0)
		g_error("cannot start a thread"); /* as GLib does for its own */
	return refresher;
}

bool zf_refresher_stop(ZfRefresher *refresher)
{
	if (!atomic_exchange(&refresher->stopping, true))
		pthread_kill(refresher->thread, SIGHUP);
	if (pthread_tryjoin_np(refresher->thread, NULL) != 0)
		return false;
	g_free(refresher);
	return true;
}
