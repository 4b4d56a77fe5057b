#include "zarrfs/tree/refresher.h"

#include <pthread.h>
#include <signal.h>

#define SWEEP_PERIOD G_TIME_SPAN_SECOND

struct ZfRefresher {
	ZfTree *tree;
	ZfLog *log;
	gint64 period;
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

static void refresh(ZfRefresher *refresher)
{
	g_autoptr(GError) error = NULL;

	if (zf_tree_refresh(refresher->tree, &error))
		zf_log(refresher->log, ZF_LOG_INFO, "the store has been read afresh");
	else if (!refresher->stopping)
		zf_log(refresher->log, ZF_LOG_ERROR,
		       "cannot refresh, so the files stay as they were: %s", error->message);
}

static void *keep_fresh(void *context)
{
	ZfRefresher *refresher = context;
	gint64 last = g_get_monotonic_time();

	for (;;) {
		gint64 left = refresher->period
		                      ? refresher->period - (g_get_monotonic_time() - last)
		                      : G_MAXINT64;
		bool is_due = left <= 0 || await_signal(MIN(left, SWEEP_PERIOD));

		if (refresher->stopping)
			return NULL;
		if (is_due) {
			refresh(refresher);
			last = g_get_monotonic_time();
		}
		zf_tree_sweep(refresher->tree);
	}
}

ZfRefresher *zf_refresher_start(ZfTree *tree, ZfLog *log, uint64_t period)
{
	ZfRefresher *refresher = g_new(ZfRefresher, 1);

	*refresher = (ZfRefresher){ tree, log, (gint64)period };
	if (pthread_create(&refresher->thread, NULL, keep_fresh, refresher) != 0)
		g_error("cannot start a thread"); /* as GLib does for its own */
	return refresher;
}

void zf_refresher_stop(ZfRefresher *refresher)
{
	refresher->stopping = true;
	pthread_kill(refresher->thread, SIGHUP);
	pthread_join(refresher->thread, NULL);
	g_free(refresher);
}
