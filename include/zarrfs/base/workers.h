/*
 * A few threads that run tasks in the order in which they are due. A thread is started only when
 * there is work for it. Any thread may call in.
 */
#pragma once

#include <glib.h>

/* Its owner embeds it, and may free it or schedule it again from `run`. */
typedef struct ZfTask {
	void (*run)(struct ZfTask *task);

	/* The workers' own. */
	gint64 due;
	GSequenceIter *queued;
} ZfTask;

typedef struct ZfWorkers ZfWorkers;

ZfWorkers *zf_workers_new(const char *name, unsigned most_threads);

/* Runs what is still queued. */
void zf_workers_free(ZfWorkers *workers);

/* `due` is a monotonic time, so 0 goes before the present. Moves a task that is queued already. */
void zf_workers_schedule(ZfWorkers *workers, ZfTask *task, gint64 due);

/* Returns once the task is neither queued nor running. */
void zf_workers_cancel(ZfWorkers *workers, ZfTask *task);
