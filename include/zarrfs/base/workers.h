/*
 * The process's one pool of threads, and the queues of tasks that share it. Any thread may call in.
 *
 * The pool is bounded, and a thread that cannot be started only delays a task. A queue that is
 * made for one kind of work always has a thread of its own, so a task may wait for those of
 * another such queue. Threads come from the rest of the pool as they are needed, and end when idle.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define ZF_NO_THREAD "cannot start a thread; raise the limit on processes (ulimit -u, or pids.max)"

/* Its owner embeds it, and may free it or schedule it again from `run`. */
typedef struct ZfTask {
	void (*run)(struct ZfTask *task);

	/* The workers' own. */
	gint64 due;
	GSequenceIter *queued;
} ZfTask;

typedef struct ZfThreadPool ZfThreadPool;

/* A queue, whose tasks run in the order in which they are due. */
typedef struct ZfWorkers ZfWorkers;

ZfThreadPool *zf_thread_pool_new(unsigned most_threads, GError **error);

/* After the queues of zf_workers_new(). */
void zf_thread_pool_free(ZfThreadPool *pool);

/* Fails if a queue has not got its own thread. Call after making queues, before relying on them. */
bool zf_thread_pool_check(ZfThreadPool *pool, GError **error);

/* `name` is that of its threads. */
ZfWorkers *zf_workers_new(ZfThreadPool *pool, const char *name, unsigned most_threads);

/* Waits for what is still queued. */
void zf_workers_free(ZfWorkers *workers);

#define ZF_MOST_CALLS 64 /* that run at once, of one of the queues below */

/*
 * The pool's queue for calls that may block on a server for long. It never takes more threads than
 * it leaves free, so a silent server holds up only its own calls. It has no thread of its own, so
 * no task may wait for one that is queued there.
 */
ZfWorkers *zf_workers_for_calls(ZfThreadPool *pool, const char *purpose, const char *server);

/* The one of those whose task this thread is running, or else one for all other threads. */
ZfWorkers *zf_workers_of_caller(ZfThreadPool *pool);

/* Returns once all of those are empty. */
void zf_thread_pool_await_calls(ZfThreadPool *pool);

/*
 * `due` is a monotonic time, so 0 goes before the present. Moves a task that is queued already. One
 * that is running may start again on another thread before it has ended.
 */
void zf_workers_schedule(ZfWorkers *workers, ZfTask *task, gint64 due);

/* Returns once the task is neither queued nor running. */
void zf_workers_cancel(ZfWorkers *workers, ZfTask *task);
