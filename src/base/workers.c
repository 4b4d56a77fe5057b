#include "zarrfs/base/workers.h"

#include "zarrfs/base/util.h"

struct ZfWorkers {
	const char *name;
	unsigned most_threads;

	GMutex lock;
	GCond queue_changed, task_ended;
	GSequence *queue;
	GPtrArray *threads, *running;
	unsigned queued;
	bool is_closing;
};

ZfWorkers *zf_workers_new(const char *name, unsigned most_threads)
{
	ZfWorkers *workers = g_new(ZfWorkers, 1);

	*workers = (ZfWorkers){ .name = name,
		                .most_threads = most_threads,
		                .queue = g_sequence_new(NULL),
		                .threads = g_ptr_array_new(),
		                .running = g_ptr_array_new() };
	g_mutex_init(&workers->lock);
	g_cond_init(&workers->queue_changed);
	g_cond_init(&workers->task_ended);
	return workers;
}

static void unqueue_locked(ZfWorkers *workers, ZfTask *task)
{
	workers->queued -= task->queued != NULL;
	g_clear_pointer(&task->queued, g_sequence_remove);
}

/* NULL when the workers are closing, and nothing is left. */
static ZfTask *await_task_locked(ZfWorkers *workers)
{
	while (workers->queued > 0 || !workers->is_closing) {
		ZfTask *first = workers->queued > 0
		                        ? g_sequence_get(g_sequence_get_begin_iter(workers->queue))
		                        : NULL;

		if (!first)
			g_cond_wait(&workers->queue_changed, &workers->lock);
		else if (first->due > g_get_monotonic_time())
			g_cond_wait_until(&workers->queue_changed, &workers->lock, first->due);
		else
			return first;
	}
	return NULL;
}

static void *work(void *context)
{
	ZfWorkers *workers = context;
	ZfTask *task;

	g_mutex_lock(&workers->lock);
	while ((task = await_task_locked(workers))) {
		unqueue_locked(workers, task);
		g_ptr_array_add(workers->running, task);
		if (workers->queued > 0) /* another thread has to watch the time for the next */
			g_cond_signal(&workers->queue_changed);
		g_mutex_unlock(&workers->lock);
		task->run(task);
		g_mutex_lock(&workers->lock);
		g_ptr_array_remove_fast(workers->running, task);
		g_cond_broadcast(&workers->task_ended);
	}
	g_mutex_unlock(&workers->lock);
	return NULL;
}

void zf_workers_free(ZfWorkers *workers)
{
	g_mutex_lock(&workers->lock);
	workers->is_closing = true;
	g_cond_broadcast(&workers->queue_changed);
	g_mutex_unlock(&workers->lock);
	ZF_EACH (GThread, thread, workers->threads)
		g_thread_join(thread);
	g_ptr_array_unref(workers->threads);
	g_ptr_array_unref(workers->running);
	g_sequence_free(workers->queue);
	g_cond_clear(&workers->queue_changed);
	g_cond_clear(&workers->task_ended);
	g_mutex_clear(&workers->lock);
	g_free(workers);
}

static int compare_due(const void *a, const void *b, void *unused)
{
	const ZfTask *one = a, *other = b;

	return (one->due > other->due) - (one->due < other->due);
}

void zf_workers_schedule(ZfWorkers *workers, ZfTask *task, gint64 due)
{
	ZF_LOCK_SCOPE(&workers->lock);
	unsigned threads = workers->threads->len;

	unqueue_locked(workers, task);
	task->due = due;
	task->queued = g_sequence_insert_sorted(workers->queue, task, compare_due, NULL);
	workers->queued++;
	if (threads < MIN(workers->most_threads, workers->queued + workers->running->len) &&
	    !workers->is_closing)
		g_ptr_array_add(workers->threads, g_thread_new(workers->name, work, workers));
	g_cond_signal(&workers->queue_changed);
}

void zf_workers_cancel(ZfWorkers *workers, ZfTask *task)
{
	ZF_LOCK_SCOPE(&workers->lock);

	unqueue_locked(workers, task);
	while (g_ptr_array_find(workers->running, task, NULL)) {
		g_cond_wait(&workers->task_ended, &workers->lock);
		unqueue_locked(workers, task);
	}
}
