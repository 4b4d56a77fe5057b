#include "zarrfs/tree/refresher.h"

#include <pthread.h>
#include <signal.h>

#define SWEEP_PERIOD (200 * G_TIME_SPAN_MILLISECOND)

struct ZfRefresher {
	ZfTree *tree;
	ZfLog *log;
	gint64 period;
	ZfChore *chore;
	void *context;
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
		refresher->chore(refresher->context);
	}
}

ZfRefresher *zf_refresher_start(ZfTree *tree, uint64_t period, ZfChore *chore, void *context)
{
	ZfRefresher *refresher = g_new(ZfRefresher, 1);

	*refresher = (ZfRefresher){ tree, tree->services.log, (gint64)period, chore, context };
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
