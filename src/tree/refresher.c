#include "zarrfs/tree/refresher.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "zarrfs/base/util.h"
#include "zarrfs/tree/browse.h"
#include "zarrfs/tree/opening.h"

#define SWEEP_PERIOD (200 * G_TIME_SPAN_MILLISECOND)
#define AWAITED_SWEEP_PERIOD (10 * G_TIME_SPAN_MILLISECOND)
#define LISTING_KEPT_FOR G_TIME_SPAN_MINUTE

struct ZfRefresher {
	ZfTask task; /* first, for its callback */
	ZfTree *tree;
	ZfRefresherCalls calls;
	ZfWorkers *thread;
	atomic_bool is_running, is_stopping;
};

typedef struct {
	ZfTask task; /* first, for its callback */
	ZfTree *tree;
	ZfDatasetDir *folder; /* held */
} Refresh;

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

/* Until the next sweep is due. */
static bool await_signal(ZfAccount *account)
{
	sigset_t signals = hangup();
	gint64 period = zf_account_is_awaited(account) ? AWAITED_SWEEP_PERIOD : SWEEP_PERIOD;

	return sigtimedwait(&signals, NULL, &(struct timespec){ .tv_nsec = period * 1000 }) ==
	       SIGHUP;
}

static void run_refresh(ZfTask *task)
{
	g_autofree Refresh *refresh = (Refresh *)task;
	g_autoptr(ZfDatasetDir) folder = refresh->folder;
	ZfTree *tree = refresh->tree;
	ZfLog *log = tree->services.log;
	g_autofree char *prefix = folder->parent ? zf_tree_prefix(tree, folder) : g_strdup("");
	g_autoptr(GError) error = NULL;

	if (zf_refresh_dataset(tree, folder, &error))
		zf_log(log, ZF_LOG_INFO, "%sthe store has been read afresh", prefix);
	else if (!tree->services.io->context.is_stopped)
		zf_log(log, ZF_LOG_ERROR, "%scannot refresh, so the files stay as they were: %s",
		       prefix, error->message);
	folder->is_refreshing = false;
}

static void refresh_if_due(ZfTree *tree, ZfDatasetDir *folder, bool is_signalled)
{
	gint64 period = (gint64)folder->spec->options->refresh;

	folder->is_due |= is_signalled;
	if (folder->kind != ZF_DATASET || folder->is_refreshing || folder->spec->is_withdrawn ||
	    !(folder->is_due ||
	      (period && g_get_monotonic_time() - folder->refreshed_at >= period)))
		return;
	folder->is_due = false;
	folder->is_refreshing = true;

	Refresh refresh = { .task.run = run_refresh,
		            .tree = tree,
		            .folder = zf_dataset_dir_table_hold(tree->folders, folder->number) };

	zf_workers_schedule(zf_workers_for_calls(tree->services.threads, "zarrfs-refresh",
	                                         folder->spec->server),
	                    g_memdup2(&refresh, sizeof refresh), g_get_monotonic_time());
}

static void sweep(ZfRefresher *refresher, bool is_signalled)
{
	ZfTree *tree = refresher->tree;

	zf_account_begin_sweep(tree->account);

	g_autoptr(GPtrArray) folders = zf_dataset_dir_table_active(tree->folders),
	                     surplus = g_ptr_array_new_with_free_func(g_free);

	ZF_EACH (ZfDatasetDir, folder, folders) {
		zf_expire_listing(folder,
		                  g_get_monotonic_time() - (is_signalled ? 0 : LISTING_KEPT_FOR));
		refresh_if_due(tree, folder, is_signalled);
	}

	size_t room = zf_account_idle_room(tree->account);
	size_t idle = zf_coordinate_cache_sweep(tree->coordinates, room / 2);

	idle += zf_close_datasets(tree, folders, room - MIN(idle, room / 2), surplus);
	zf_tree_sweep(tree);
	zf_account_end_sweep(tree->account, idle);
	zf_dir_table_add_surplus(tree->dir_table, surplus);
	refresher->calls.after_sweep(refresher->calls.context, surplus);
}

static void keep_fresh(ZfTask *task)
{
	ZfRefresher *refresher = (ZfRefresher *)task;

	sweep(refresher, false); /* work waits for no sweeper before it has seen one */
	for (bool is_signalled;
	     is_signalled = await_signal(refresher->tree->account), !refresher->is_stopping;) {
		if (is_signalled && refresher->calls.read_catalog)
			refresher->calls.read_catalog(refresher->tree, refresher->calls.catalog);
		sweep(refresher, is_signalled);
	}
	refresher->is_running = false;
}

ZfRefresher *zf_refresher_new(ZfTree *tree)
{
	ZfRefresher *refresher = g_new(ZfRefresher, 1);

	*refresher = (ZfRefresher){ .task.run = keep_fresh,
		                    .tree = tree,
		                    .thread = zf_workers_new(tree->services.threads, "zarrfs-sweep",
		                                             1) };
	return refresher;
}

void zf_refresher_start(ZfRefresher *refresher, const ZfRefresherCalls *calls)
{
	refresher->calls = *calls;
	refresher->is_running = true;
	zf_workers_schedule(refresher->thread, &refresher->task, 0);
}

bool zf_refresher_stop(ZfRefresher *refresher)
{
	if (!atomic_exchange(&refresher->is_stopping, true))
		kill(getpid(), SIGHUP);
	if (refresher->is_running)
		return false;
	zf_workers_free(refresher->thread);
	g_free(refresher);
	return true;
}
