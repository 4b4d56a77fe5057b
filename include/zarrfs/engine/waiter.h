/* Those who wait for loads. No lock: the loader's covers the lists. */
#pragma once

#include "zarrfs/engine/load.h"

/* On whose behalf something is read. */
typedef struct {
	uint64_t id;   /* whose reads make one pattern; or ZF_NO_READER */
	uint64_t file; /* one opening of a file, which gets its fair share of the link */
	uid_t user;
} ZfReader;

/* The waiters of one read, which are cancelled together. The owner sets the first two. */
typedef struct {
	ZfReader reader;
	gint64 since;
	GQueue waiters;
	bool is_cancelled;
} ZfWaitSet;

typedef struct ZfWaiter {
	/*
	 * Runs once, with no lock held. What it gets is borrowed. With neither a block nor an
	 * error, the chunk is to be looked for again. Under ZF_DECODE_ONCE it may get the
	 * stored form, with its `table`.
	 */
	void (*deliver)(struct ZfWaiter *waiter, ZfBlock *block, const GError *error);
	ZfWaitSet *set;
	ZfGoal goal;       /* not ZF_FETCH */
	bool is_revisited; /* its reader is likely to come back to the chunk */

	ZfLoad *load;
	GList in_load, in_set;
} ZfWaiter;

void zf_waiter_attach(ZfWaiter *waiter, ZfLoad *load);

/* From its load and its set, to the end of `detached`. */
void zf_waiter_detach(ZfWaiter *waiter, GQueue *detached);
void zf_waiters_detach_all(ZfLoad *load, GQueue *detached);

/* Empties the list. */
void zf_waiters_deliver(GQueue *detached, ZfBlock *block, const GError *error);
