/*
 * Loads what the pattern of reads promises, and nothing when there is no pattern.
 *
 * It watches tiles, not file offsets, so it works alike for every format, and across the files of a
 * Zarr view. Any thread may call in.
 */
#pragma once

#include "zarrfs/base/stats.h"
#include "zarrfs/engine/goal.h"
#include "zarrfs/shape/tiling.h"

typedef struct ZfPrefetcher ZfPrefetcher;

/* Queues a chunk of a stored array, and returns the bytes that it adds to what is kept ahead. */
typedef uint64_t ZfPrefetch(void *context, const ZfArray *array, uint64_t chunk, ZfGoal goal);

typedef struct {
	uint64_t memory, spill; /* bytes */
	unsigned cores;
} ZfPrefetchRoom;

ZfPrefetcher *zf_prefetcher_new(const ZfPrefetchRoom *room, ZfStats *stats, ZfPrefetch *prefetch);
void zf_prefetcher_free(ZfPrefetcher *prefetcher);

/* `waited` says that the run had to wait for the store. */
void zf_prefetcher_observe(ZfPrefetcher *prefetcher, const ZfRun *run, uint64_t reader, bool waited,
                           void *context);

void zf_prefetcher_forget(ZfPrefetcher *prefetcher, GHashTable *arrays);
