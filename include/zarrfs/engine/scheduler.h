/*
 * Decides which loads go to the store next, and which of them share a request.
 *
 * Demand goes before prefetch, and within each the user who has least under way goes first. A load
 * reserves its stored and decoded bytes before it starts, and one is always admitted, however
 * large. No I/O and no lock: the loader's lock covers it.
 */
#pragma once

#include <sys/types.h>

#include "zarrfs/store/store.h"

/* The scheduler's part of a load. */
typedef struct {
	atomic_bool urgent;
	uid_t user;
	uint64_t cost; /* in bytes of memory */

	/* For a chunk inside a shard; `length` is 0 for a whole object. */
	const void *array;
	uint64_t shard, offset, length;
	char *version;

	GList link; /* `data` is set while it is queued */
	GSequenceIter *place;
} ZfTicket;

typedef struct ZfScheduler ZfScheduler;

ZfScheduler *zf_scheduler_new(uint64_t memory);
void zf_scheduler_free(ZfScheduler *scheduler);

void zf_scheduler_add(ZfScheduler *scheduler, ZfTicket *ticket);

/* Makes it urgent. If it is queued behind more than this user has, it becomes this user's. */
void zf_scheduler_promote(ZfScheduler *scheduler, ZfTicket *ticket, uid_t user);

/* The tickets of the next request, in order of offset; NULL if nothing may start now. */
GPtrArray *zf_scheduler_next(ZfScheduler *scheduler, ZfPace pace);

/* A request gives back its connection when it ends, and each of its tickets its memory later. */
void zf_scheduler_end_request(ZfScheduler *scheduler, const GPtrArray *tickets);
void zf_scheduler_end_ticket(ZfScheduler *scheduler, const ZfTicket *ticket);
