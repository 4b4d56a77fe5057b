#include "zarrfs/fuse/direct_reads.h"

#include <errno.h>

#include "zarrfs/base/util.h"
#include "zarrfs/fuse/process.h"

#define PERIOD (250 * G_TIME_SPAN_MILLISECOND)

struct ZfDirectReads {
	GThread *thread;

	GMutex lock;
	GCond changed;
	GQueue reads; /* oldest first */
	uint64_t count;
	bool is_idle, is_closing;
};

static fuse_req_t remove_locked(ZfDirectReads *reads, ZfDirectRead *read)
{
	if (read->request)
		g_queue_unlink(&reads->reads, &read->link);
	return g_steal_pointer(&read->request);
}

/* A copy of the first read whose number is at least this, or one with no request. */
static ZfDirectRead first_from(ZfDirectReads *reads, uint64_t number)
{
	ZF_LOCK_SCOPE(&reads->lock);

	for (const GList *link = reads->reads.head; link; link = link->next)
		if (((const ZfDirectRead *)link->data)->number >= number)
			return *(const ZfDirectRead *)link->data;
	return (ZfDirectRead){ 0 };
}

static fuse_req_t remove_by_number(ZfDirectReads *reads, uint64_t number)
{
	ZF_LOCK_SCOPE(&reads->lock);

	for (GList *link = reads->reads.head; link; link = link->next)
		if (((const ZfDirectRead *)link->data)->number == number)
			return remove_locked(reads, link->data);
	return NULL;
}

static void answer_the_killed(ZfDirectReads *reads, uint64_t end)
{
	for (ZfDirectRead read = first_from(reads, 0); read.request && read.number < end;
	     read = first_from(reads, read.number + 1)) {
		fuse_req_t request = zf_process_is_killed(read.thread)
		                             ? remove_by_number(reads, read.number)
		                             : NULL;

		if (request)
			fuse_reply_err(request, EINTR);
	}
}

/* Waits for a read, and then for a period. `end` is the number of the first that is younger. */
static bool await_period(ZfDirectReads *reads, uint64_t *end)
{
	ZF_LOCK_SCOPE(&reads->lock);

	reads->is_idle = true;
	while (reads->reads.length == 0 && reads->count == *end && !reads->is_closing)
		g_cond_wait(&reads->changed, &reads->lock);
	reads->is_idle = false;
	*end = reads->count;
	if (!reads->is_closing)
		g_cond_wait_until(&reads->changed, &reads->lock, g_get_monotonic_time() + PERIOD);
	return !reads->is_closing;
}

static void *watch(void *reads)
{
	uint64_t end = 0;

	while (await_period(reads, &end))
		answer_the_killed(reads, end);
	return NULL;
}

ZfDirectReads *zf_direct_reads_new(void)
{
	ZfDirectReads *reads = g_new0(ZfDirectReads, 1);

	g_mutex_init(&reads->lock);
	g_cond_init(&reads->changed);
	reads->thread = g_thread_new("zarrfs-killed", watch, reads);
	return reads;
}

void zf_direct_reads_free(ZfDirectReads *reads)
{
	g_mutex_lock(&reads->lock);
	reads->is_closing = true;
	g_cond_signal(&reads->changed);
	g_mutex_unlock(&reads->lock);
	g_thread_join(reads->thread);
	g_cond_clear(&reads->changed);
	g_mutex_clear(&reads->lock);
	g_free(reads);
}

void zf_direct_reads_add(ZfDirectReads *reads, ZfDirectRead *read, fuse_req_t request)
{
	ZF_LOCK_SCOPE(&reads->lock);

	*read = (ZfDirectRead){ request, fuse_req_ctx(request)->pid, reads->count++,
		                .link.data = read };
	g_queue_push_tail_link(&reads->reads, &read->link);
	if (reads->is_idle)
		g_cond_signal(&reads->changed);
}

fuse_req_t zf_direct_reads_remove(ZfDirectReads *reads, ZfDirectRead *read)
{
	ZF_LOCK_SCOPE(&reads->lock);

	return remove_locked(reads, read);
}
