/*
 * The one queue: which loads go to their store next, which of them share a request, and which are
 * decoded next.
 *
 * Demand goes before prefetch. Within each, the user and then the reader who has least under way
 * goes first, and then the oldest. A load waits until its memory is reserved and its link has room.
 * No I/O and no lock: the loader's lock covers it.
 */
#pragma once

#include <sys/types.h>

#include "zarrfs/base/budget.h"
#include "zarrfs/locate/locate.h"

/* The scheduler's part of a load. */
typedef struct {
	atomic_bool urgent;
	uid_t user;
	uint64_t reader;

	ZfLocation location;
	const ZfStore *carrier;            /* whose link the request takes: see zf_store_link() */
	bool is_mergeable;                 /* with its neighbours in the same object */
	const _Atomic uint64_t *mean_size; /* for a whole object; otherwise NULL */
	uint64_t cost;                     /* in memory, of the step that it is queued for */

	/* The scheduler's own. */
	enum { ZF_NOT_QUEUED, ZF_QUEUED_TO_FETCH, ZF_QUEUED_TO_DECODE } queued;
	uint64_t number, reserved[ZF_KINDS_OF_WORK];
	GList link;
	GSequenceIter *place;
} ZfQueueEntry;

/* The entries of one request, in order of offset. */
typedef struct {
	GPtrArray *entries;

	/* The scheduler's own. */
	uint64_t bytes;
	struct ZfFlow *flow;
	struct ZfLinkUsage *link;
	struct ZfUsage *host;
} ZfBatch;

typedef ZfPace ZfPaceOf(const ZfStore *store, void *context);

typedef struct ZfScheduler ZfScheduler;

/* Reserves from the budget's shares for fetching and decoding. */
ZfScheduler *zf_scheduler_new(ZfBudget *budget, unsigned decoders, ZfPaceOf *pace_of,
                              void *context);
void zf_scheduler_free(ZfScheduler *scheduler);

void zf_scheduler_add_fetch(ZfScheduler *scheduler, ZfQueueEntry *entry);
void zf_scheduler_add_decoding(ZfScheduler *scheduler, ZfQueueEntry *entry);

/* Makes it urgent. If it is queued behind more than this reader has, it becomes this reader's. */
void zf_scheduler_promote(ZfScheduler *scheduler, ZfQueueEntry *entry, uid_t user, uint64_t reader);

/* These give false, or NULL, if nothing may start now. */
bool zf_scheduler_next_fetch(ZfScheduler *scheduler, ZfBatch *batch);
ZfQueueEntry *zf_scheduler_next_decoding(ZfScheduler *scheduler);

/* Gives back the request's place on its link. The caller frees its list of entries. */
void zf_scheduler_end_fetch(ZfScheduler *scheduler, const ZfBatch *batch);

/* Takes the entry out of its queue, if it is in one, and gives back its memory and its decoder. */
void zf_scheduler_release(ZfScheduler *scheduler, ZfQueueEntry *entry);
