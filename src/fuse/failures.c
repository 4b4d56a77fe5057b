#include "zarrfs/fuse/failures.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define KEPT G_N_ELEMENTS(((ZfFailures *)NULL)->latest)

void zf_failures_clear(ZfFailures *failures)
{
	for (size_t i = 0; i < KEPT; i++)
		g_clear_error(&failures->latest[i].error);
	g_mutex_clear(&failures->lock);
}

/* KEPT for a caller who has none. */
static size_t find_locked(const ZfFailures *failures, uid_t user, pid_t thread)
{
	size_t i = 0;

	while (i < KEPT && !(failures->latest[i].error && failures->latest[i].user == user &&
	                     failures->latest[i].thread == thread))
		i++;
	return i;
}

void zf_failures_add(ZfFailures *failures, uid_t user, pid_t thread, const GError *error)
{
	ZF_LOCK_SCOPE(&failures->lock);
	size_t own = find_locked(failures, user, thread),
	       i = own < KEPT ? own : failures->count++ % KEPT;

	g_clear_error(&failures->latest[i].error);
	failures->latest[i].user = user;
	failures->latest[i].thread = thread;
	failures->latest[i].error = g_error_copy(error);
}

bool zf_failures_take(ZfFailures *failures, uid_t user, pid_t thread, ZfFailure *failure)
{
	ZF_LOCK_SCOPE(&failures->lock);
	size_t i = find_locked(failures, user, thread);
	g_autoptr(GError) error = i < KEPT ? g_steal_pointer(&failures->latest[i].error) : NULL;

	if (!error)
		return false;
	*failure = (ZfFailure){ .code = error->domain == ZF_ERROR ? error->code : ZF_ERROR_FAILED };
	g_strlcpy(failure->message, error->message, sizeof failure->message);
	return true;
}
