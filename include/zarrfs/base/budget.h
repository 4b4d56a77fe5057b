/*
 * How --memory is divided. Work reserves its bytes before it starts, and waits while its share is
 * taken. The four shares of work add up to the whole, and the cache has whatever they do not use.
 * No lock: each share is covered by the lock of the queue that waits for it.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
	ZF_READS_FROM_STORE, /* the replies that wait for a download, */
	ZF_READS_FROM_CACHE, /* and for decoding alone, so that an outage does not hold those up */
	ZF_FETCHING,         /* chunks as stored, until they are in the cache */
	ZF_DECODING,
	ZF_KINDS_OF_WORK,

	/* Limits on what the cache's part is used for. */
	ZF_READ_AHEAD = ZF_KINDS_OF_WORK,
	ZF_IDLE_BUFFERS,
	ZF_IDLE_VIEWS,
	ZF_VIEW_FOLDERS,
	ZF_METADATA, /* that is idle or being loaded: see account.h */
	ZF_FROZEN_SHAPES,
	ZF_HELD,     /* the most that zf_memory_hold() takes from the cache */
	ZF_SPILLING, /* on its way to the spill file, and so beyond the limit */
} ZfShare;

static inline uint64_t zf_share_of(uint64_t memory, ZfShare share)
{
	static const uint8_t parts[] = {
		[ZF_READS_FROM_STORE] = 6,
		[ZF_READS_FROM_CACHE] = 12,
		[ZF_FETCHING] = 2,
		[ZF_DECODING] = 4,
		[ZF_READ_AHEAD] = 3,
		[ZF_IDLE_BUFFERS] = 8,
		[ZF_IDLE_VIEWS] = 8,
		[ZF_VIEW_FOLDERS] = 2,
		[ZF_METADATA] = 4,
		[ZF_FROZEN_SHAPES] = 4,
		[ZF_HELD] = 2,
		[ZF_SPILLING] = 16,
	};

	return memory / parts[share];
}

typedef struct {
	uint64_t memory;
	_Atomic uint64_t reserved[ZF_KINDS_OF_WORK];
} ZfBudget;

/* One piece of work always fits, however large. */
static inline bool zf_budget_has_room(const ZfBudget *budget, ZfShare share, uint64_t bytes)
{
	uint64_t reserved = budget->reserved[share];

	return reserved == 0 || reserved + bytes <= zf_share_of(budget->memory, share);
}
