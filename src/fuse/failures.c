#include "zarrfs/fuse/failures.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define KEPT 64

typedef struct {
	uid_t user;
	pid_t thread;
	ZfFailure failure;
} Entry;

void zf_failures_add(ZfFailures *failures, uid_t user, pid_t thread, const GError *error)
{
	Entry entry = { .user = user, .thread = thread };

	zf_failures_take(failures, user, thread, &(ZfFailure){ 0 });
	entry.failure.code = error->domain == ZF_ERROR ? error->code : ZF_ERROR_FAILED;
	g_strlcpy(entry.failure.message, error->message, sizeof entry.failure.message);

	ZF_LOCK_SCOPE(&failures->lock);

	g_queue_push_tail(&failures->latest, g_memdup2(&entry, sizeof entry));
	if (failures->latest.length > KEPT)
		g_free(g_queue_pop_head(&failures->latest));
}

bool zf_failures_take(ZfFailures *failures, uid_t user, pid_t thread, ZfFailure *failure)
{
	ZF_LOCK_SCOPE(&failures->lock);

	for (GList *link = failures->latest.head; link; link = link->next) {
		Entry *entry = link->data;

		if (entry->user == user && entry->thread == thread) {
			*failure = entry->failure;
			g_queue_delete_link(&failures->latest, link);
			g_free(entry);
			return true;
		}
	}
	return false;
}
