#include "zarrfs/fuse/waiting.h"

#include <errno.h>

#include "zarrfs/base/util.h"
#include "zarrfs/fuse/process.h"

#define PERIOD (150 * G_TIME_SPAN_MILLISECOND)

struct ZfWaiting {
	ZfTask look; /* first, for its callback */
	ZfWorkers *thread;

	GMutex lock;
	GQueue entries; /* oldest first */
	bool is_looking;
};

typedef struct {
	fuse_req_t request;
	ZfRead *read;
	int error;
} GivenUp;

static fuse_req_t remove_locked(ZfWaiting *waiting, ZfWaitingRequest *entry)
{
	if (entry->request)
		g_queue_unlink(&waiting->entries, &entry->link);
	return g_steal_pointer(&entry->request);
}

static void *thread_of(const ZfWaitingRequest *entry)
{
	return GINT_TO_POINTER(fuse_req_ctx(entry->request)->pid);
}

/* The threads whose requests are older than this, each to its ZfProcessState. */
static GHashTable *look_at_callers(ZfWaiting *waiting, gint64 before)
{
	GHashTable *states = g_hash_table_new(NULL, NULL);
	GHashTableIter each;
	void *thread;

	g_mutex_lock(&waiting->lock);
	for (const GList *link = waiting->entries.head;
	     link && ((const ZfWaitingRequest *)link->data)->since < before; link = link->next)
		g_hash_table_insert(states, thread_of(link->data), NULL);
	g_mutex_unlock(&waiting->lock);
	for (g_hash_table_iter_init(&each, states); g_hash_table_iter_next(&each, &thread, NULL);)
		g_hash_table_iter_replace(
		        &each, GINT_TO_POINTER(zf_process_state(GPOINTER_TO_INT(thread))));
	return states;
}

/* libhdf5 repeats a read after EINTR, and so would never let Python see its Ctrl-C. */
static int error_for(ZfProcessState state, fuse_req_t request)
{
	if (state == ZF_HAS_CTRL_C)
		return EIO;
	return state == ZF_ENDING || (state == ZF_UNSEEN && fuse_req_interrupted(request)) ? EINTR
	                                                                                   : 0;
}

static GPtrArray *take_given_up(ZfWaiting *waiting, GHashTable *states, gint64 before)
{
	ZF_LOCK_SCOPE(&waiting->lock);
	GPtrArray *taken = g_ptr_array_new_with_free_func(g_free);

	for (GList *link = waiting->entries.head, *next;
	     link && ((const ZfWaitingRequest *)link->data)->since < before; link = next) {
		ZfWaitingRequest *entry = link->data;
		void *state = g_hash_table_lookup(states, thread_of(entry));
		GivenUp given_up = { .error = error_for(GPOINTER_TO_INT(state), entry->request) };

		next = link->next;
		if (!given_up.error)
			continue;
		given_up.read = entry->read ? zf_read_ref(entry->read) : NULL;
		given_up.request = remove_locked(waiting, entry);
		g_ptr_array_add(taken, g_memdup2(&given_up, sizeof given_up));
	}
	return taken;
}

static void look_later_locked(ZfWaiting *waiting)
{
	waiting->is_looking = waiting->entries.length > 0;
	if (waiting->is_looking)
		zf_workers_schedule(waiting->thread, &waiting->look,
		                    g_get_monotonic_time() + PERIOD);
}

static void look(ZfTask *task)
{
	ZfWaiting *waiting = (ZfWaiting *)task;
	gint64 before = g_get_monotonic_time() - PERIOD;
	g_autoptr(GHashTable) states = look_at_callers(waiting, before);
	g_autoptr(GPtrArray) taken = take_given_up(waiting, states, before);

	ZF_EACH (GivenUp, given_up, taken) {
		g_autoptr(ZfRead) read = given_up->read;

		if (read)
			zf_read_cancel(read);
		fuse_reply_err(given_up->request, given_up->error);
	}

	ZF_LOCK_SCOPE(&waiting->lock);

	look_later_locked(waiting);
}

ZfWaiting *zf_waiting_new(ZfThreadPool *threads)
{
	ZfWaiting *waiting = g_new(ZfWaiting, 1);

	*waiting = (ZfWaiting){ .look.run = look,
		                .thread = zf_workers_new(threads, "zarrfs-waiting", 1) };
	g_mutex_init(&waiting->lock);
	return waiting;
}

void zf_waiting_stop(ZfWaiting *waiting)
{
	zf_workers_cancel(waiting->thread, &waiting->look);
}

void zf_waiting_free(ZfWaiting *waiting)
{
	zf_workers_free(waiting->thread);
	g_mutex_clear(&waiting->lock);
	g_free(waiting);
}

void zf_waiting_add(ZfWaiting *waiting, ZfWaitingRequest *entry, fuse_req_t request, ZfRead *read)
{
	ZF_LOCK_SCOPE(&waiting->lock);

	*entry = (ZfWaitingRequest){ .request = request,
		                     .read = read,
		                     .since = g_get_monotonic_time(),
		                     .link.data = entry };
	g_queue_push_tail_link(&waiting->entries, &entry->link);
	if (!waiting->is_looking)
		look_later_locked(waiting);
}

fuse_req_t zf_waiting_remove(ZfWaiting *waiting, ZfWaitingRequest *entry)
{
	ZF_LOCK_SCOPE(&waiting->lock);

	return remove_locked(waiting, entry);
}

bool zf_waiting_is_answered(ZfWaiting *waiting, const ZfWaitingRequest *entry)
{
	ZF_LOCK_SCOPE(&waiting->lock);

	return !entry->request;
}
