#include "zarrfs/base/workers.h"

#include <sys/prctl.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define IDLE_FOR (10 * G_TIME_SPAN_SECOND)
#define RETRY_AFTER (100 * G_TIME_SPAN_MILLISECOND) /* a thread could not be started */

/* The pool's lock covers its queues and its threads too. */
struct ZfThreadPool {
	unsigned most_threads;
	GThread *timer;

	GMutex lock;
	GCond alarm_changed, task_ended;
	GHashTable *for_calls;    /* queues, by purpose and server */
	GQueue pending;           /* the queues that have tasks, in the order of their turns */
	GQueue idle, busy;        /* threads, the latest first */
	unsigned owners, lacking; /* queues that are due a thread of their own, and that got none */
	gint64 alarm_at, retry_at;
	GThread *ended; /* for the next that ends to join */
	bool is_closing;
};

struct ZfWorkers {
	ZfThreadPool *pool;
	const char *name;
	unsigned most_threads;
	bool is_for_calls;
	GSequence *queue;
	GList link; /* `data` is set while it is pending */
	unsigned running;
};

/* It stays with one queue while it can, since a codec keeps its state for each thread. */
typedef struct {
	ZfThreadPool *pool;
	ZfWorkers *workers; /* or NULL */
	bool is_owned;      /* by that queue, so it neither leaves nor ends */
	ZfTask *task;       /* or NULL, while it is idle */
	GThread *handle;
	GCond woken;
	GList link;
} Thread;

static void *work(void *context);

static void set_alarm_locked(ZfThreadPool *pool, gint64 time)
{
	if (time < pool->alarm_at) {
		pool->alarm_at = time;
		g_cond_signal(&pool->alarm_changed);
	}
}

/* It is idle. NULL if the system refuses. */
static Thread *start_thread_locked(ZfThreadPool *pool, const char *name)
{
	Thread *thread = g_new(Thread, 1);

	*thread = (Thread){ .pool = pool, .link.data = thread };
	g_cond_init(&thread->woken);
	thread->handle = g_thread_try_new(name, work, thread, NULL);
	if (!thread->handle) {
		pool->retry_at = g_get_monotonic_time() + RETRY_AFTER;
		g_cond_clear(&thread->woken);
		g_free(thread);
		return NULL;
	}
	g_queue_push_head_link(&pool->idle, &thread->link);
	return thread;
}

static unsigned count_threads_locked(const ZfThreadPool *pool)
{
	return pool->idle.length + pool->busy.length;
}

/* One that has worked for the queue, or else a new one, or else another queue's. */
static Thread *find_thread_locked(ZfWorkers *workers, gint64 now)
{
	ZfThreadPool *pool = workers->pool;
	Thread *spare = NULL, *started = NULL;

	for (const GList *link = pool->idle.head; link; link = link->next) {
		Thread *thread = link->data;

		if (thread->workers == workers || !thread->workers)
			return thread;
		spare = thread->is_owned ? spare : thread;
	}
	if (count_threads_locked(pool) >= pool->most_threads)
		return spare;
	if (now >= pool->retry_at)
		started = start_thread_locked(pool, workers->name);
	if (!started)
		set_alarm_locked(pool, pool->retry_at);
	return started ? started : spare;
}

static bool may_run_more_locked(const ZfWorkers *workers)
{
	const ZfThreadPool *pool = workers->pool;

	return workers->running < workers->most_threads &&
	       (!workers->is_for_calls || workers->running == 0 ||
	        workers->running + pool->busy.length + pool->owners < pool->most_threads);
}

/* Also sends its queue to the back of the line. */
static void unqueue_locked(ZfWorkers *workers, ZfTask *task)
{
	GQueue *pending = &workers->pool->pending;

	g_clear_pointer(&task->queued, g_sequence_remove);
	if (workers->link.data)
		g_queue_unlink(pending, &workers->link);
	workers->link.data = g_sequence_is_empty(workers->queue) ? NULL : workers;
	if (workers->link.data)
		g_queue_push_tail_link(pending, &workers->link);
}

static Thread *start_first_locked(ZfWorkers *workers, gint64 now)
{
	ZfThreadPool *pool = workers->pool;
	ZfTask *task = g_sequence_get(g_sequence_get_begin_iter(workers->queue));

	if (task->due > now) {
		set_alarm_locked(pool, task->due);
		return NULL;
	}

	Thread *thread = may_run_more_locked(workers) ? find_thread_locked(workers, now) : NULL;

	if (!thread)
		return NULL;
	unqueue_locked(workers, task);
	workers->running++;
	thread->workers = workers;
	thread->task = task;
	g_queue_unlink(&pool->idle, &thread->link);
	g_queue_push_head_link(&pool->busy, &thread->link);
	return thread;
}

/* Gives a thread to each task that may run. `awake` needs no signal. */
static void dispatch_locked(ZfThreadPool *pool, const Thread *awake)
{
	gint64 now = g_get_monotonic_time();

	for (const GList *link = pool->pending.head; link;) {
		Thread *thread = start_first_locked(link->data, now);

		if (thread && thread != awake)
			g_cond_signal(&thread->woken);
		link = thread ? pool->pending.head : link->next;
	}
}

/* False if it is to end. One that no queue owns is always kept, for the calls. */
static bool await_task_locked(Thread *thread)
{
	ZfThreadPool *pool = thread->pool;

	while (!thread->task && !pool->is_closing)
		if (!g_cond_wait_until(&thread->woken, &pool->lock,
		                       g_get_monotonic_time() + IDLE_FOR) &&
		    !thread->is_owned && count_threads_locked(pool) > pool->owners + 1)
			break;
	return thread->task != NULL;
}

static void *work(void *context)
{
	g_autofree Thread *thread = context;
	ZfThreadPool *pool = thread->pool;
	const char *name = NULL;

	g_mutex_lock(&pool->lock);
	while (await_task_locked(thread)) {
		ZfWorkers *workers = thread->workers;

		g_mutex_unlock(&pool->lock);
		if (name != workers->name)
			prctl(PR_SET_NAME, workers->name);
		name = workers->name;
		thread->task->run(thread->task);
		g_mutex_lock(&pool->lock);
		workers->running--;
		thread->task = NULL;
		g_queue_unlink(&pool->busy, &thread->link);
		g_queue_push_head_link(&pool->idle, &thread->link);
		g_cond_broadcast(&pool->task_ended);
		dispatch_locked(pool, thread);
	}

	GThread *before = pool->ended;

	pool->ended = thread->handle;
	g_queue_unlink(&pool->idle, &thread->link);
	g_cond_broadcast(&pool->task_ended);
	g_mutex_unlock(&pool->lock);
	g_cond_clear(&thread->woken);
	return before ? g_thread_join(before) : NULL;
}

static void *keep_time(void *context)
{
	ZfThreadPool *pool = context;
	ZF_LOCK_SCOPE(&pool->lock);

	while (!pool->is_closing) {
		pool->alarm_at = g_get_monotonic_time() + G_TIME_SPAN_HOUR;
		dispatch_locked(pool, NULL);
		g_cond_wait_until(&pool->alarm_changed, &pool->lock, pool->alarm_at);
	}
	return NULL;
}

static void free_queue(void *workers)
{
	g_sequence_free(((ZfWorkers *)workers)->queue);
	g_free(workers);
}

ZfThreadPool *zf_thread_pool_new(unsigned most_threads, GError **error)
{
	ZfThreadPool *pool = g_new0(ZfThreadPool, 1);

	pool->most_threads = most_threads;
	pool->for_calls = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_queue);
	g_mutex_init(&pool->lock);
	g_cond_init(&pool->alarm_changed);
	g_cond_init(&pool->task_ended);
	g_mutex_lock(&pool->lock);
	pool->timer = g_thread_try_new("zarrfs-timer", keep_time, pool, NULL);
	pool->lacking = !pool->timer || !start_thread_locked(pool, "zarrfs-calls");
	g_mutex_unlock(&pool->lock);
	if (!zf_thread_pool_check(pool, error))
		g_clear_pointer(&pool, zf_thread_pool_free);
	return pool;
}

void zf_thread_pool_free(ZfThreadPool *pool)
{
	g_mutex_lock(&pool->lock);
	pool->is_closing = true;
	g_cond_signal(&pool->alarm_changed);
	for (const GList *link = pool->idle.head; link; link = link->next)
		g_cond_signal(&((Thread *)link->data)->woken);
	while (count_threads_locked(pool) > 0)
		g_cond_wait(&pool->task_ended, &pool->lock);
	g_mutex_unlock(&pool->lock);
	g_clear_pointer(&pool->ended, g_thread_join);
	g_clear_pointer(&pool->timer, g_thread_join);
	g_hash_table_destroy(pool->for_calls);
	g_cond_clear(&pool->alarm_changed);
	g_cond_clear(&pool->task_ended);
	g_mutex_clear(&pool->lock);
	g_free(pool);
}

bool zf_thread_pool_check(ZfThreadPool *pool, GError **error)
{
	ZF_LOCK_SCOPE(&pool->lock);

	return pool->lacking == 0 || zf_fail(error, FAILED, ZF_NO_THREAD);
}

static ZfWorkers *new_queue(ZfThreadPool *pool, const char *name, unsigned most_threads)
{
	ZfWorkers workers = { .pool = pool,
		              .name = name,
		              .most_threads = most_threads,
		              .queue = g_sequence_new(NULL) };

	return g_memdup2(&workers, sizeof workers);
}

ZfWorkers *zf_workers_new(ZfThreadPool *pool, const char *name, unsigned most_threads)
{
	ZF_LOCK_SCOPE(&pool->lock);
	ZfWorkers *workers = new_queue(pool, name, most_threads);
	Thread *own = start_thread_locked(pool, name);

	pool->owners++;
	pool->lacking += !own;
	if (own) {
		own->workers = workers;
		own->is_owned = true;
	}
	return workers;
}

static bool has_tasks_locked(const ZfWorkers *workers)
{
	return workers->running > 0 || workers->link.data;
}

void zf_workers_free(ZfWorkers *workers)
{
	ZfThreadPool *pool = workers->pool;
	ZF_LOCK_SCOPE(&pool->lock);
	bool had_own = false;

	while (has_tasks_locked(workers))
		g_cond_wait(&pool->task_ended, &pool->lock);
	for (const GList *link = pool->idle.head; link; link = link->next) {
		Thread *thread = link->data;

		if (thread->workers == workers) {
			had_own |= thread->is_owned;
			thread->workers = NULL;
			thread->is_owned = false;
		}
	}
	pool->owners--;
	pool->lacking -= !had_own;
	free_queue(workers);
}

ZfWorkers *zf_workers_for_calls(ZfThreadPool *pool, const char *purpose, const char *server)
{
	g_autofree char *key = g_strconcat(purpose, " ", server, NULL);
	ZF_LOCK_SCOPE(&pool->lock);
	ZfWorkers *workers = g_hash_table_lookup(pool->for_calls, key);

	if (!workers) {
		workers = new_queue(pool, purpose, ZF_MOST_CALLS);
		workers->is_for_calls = true;
		g_hash_table_insert(pool->for_calls, g_steal_pointer(&key), workers);
	}
	return workers;
}

/* The first busy thread that has this handle, or that runs this task; or NULL. */
static const Thread *find_busy_locked(const ZfThreadPool *pool, const GThread *handle,
                                      const ZfTask *task)
{
	for (const GList *link = pool->busy.head; link; link = link->next) {
		const Thread *thread = link->data;

		if (thread->handle == handle || thread->task == task)
			return thread;
	}
	return NULL;
}

ZfWorkers *zf_workers_of_caller(ZfThreadPool *pool)
{
	ZfWorkers *others = zf_workers_for_calls(pool, "zarrfs-calls", "");
	ZF_LOCK_SCOPE(&pool->lock);
	const Thread *caller = find_busy_locked(pool, g_thread_self(), NULL);

	return caller && caller->workers->is_for_calls ? caller->workers : others;
}

static gboolean is_in_use_locked(void *key, void *workers, void *unused)
{
	return has_tasks_locked(workers);
}

void zf_thread_pool_await_calls(ZfThreadPool *pool)
{
	ZF_LOCK_SCOPE(&pool->lock);

	while (g_hash_table_find(pool->for_calls, is_in_use_locked, NULL))
		g_cond_wait(&pool->task_ended, &pool->lock);
}

static int compare_due(const void *a, const void *b, void *unused)
{
	return ZF_ORDER(((const ZfTask *)a)->due, ((const ZfTask *)b)->due);
}

void zf_workers_schedule(ZfWorkers *workers, ZfTask *task, gint64 due)
{
	ZfThreadPool *pool = workers->pool;
	ZF_LOCK_SCOPE(&pool->lock);

	g_clear_pointer(&task->queued, g_sequence_remove);
	task->due = due;
	task->queued = g_sequence_insert_sorted(workers->queue, task, compare_due, NULL);
	if (!workers->link.data) {
		workers->link.data = workers;
		g_queue_push_tail_link(&pool->pending, &workers->link);
	}
	dispatch_locked(pool, NULL);
}

/* A task that schedules itself may have started again, on another thread, by the time it ends. */
void zf_workers_cancel(ZfWorkers *workers, ZfTask *task)
{
	ZfThreadPool *pool = workers->pool;
	ZF_LOCK_SCOPE(&pool->lock);

	unqueue_locked(workers, task);
	while (find_busy_locked(pool, NULL, task)) {
		g_cond_wait(&pool->task_ended, &pool->lock);
		unqueue_locked(workers, task);
	}
	g_cond_broadcast(&pool->task_ended); /* to those who wait for its queue to empty */
}
