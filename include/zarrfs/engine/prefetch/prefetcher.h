/*
 * Loads what the pattern of reads promises, and nothing when there is no pattern.
 *
 * It watches tiles, not file offsets, so it works alike for every format, and across the files of a
 * Zarr view. Any thread may call in.
 */
#pragma once

#include "zarrfs/base/stats.h"
#include "zarrfs/engine/prefetch/stream.h"

typedef struct ZfPrefetcher ZfPrefetcher;

ZfPrefetcher *zf_prefetcher_new(const ZfPrefetchRoom *room, ZfStats *stats, ZfPrefetch *prefetch);
void zf_prefetcher_free(ZfPrefetcher *prefetcher);

/* What a run did not find in the cache. */
typedef struct {
	bool for_store;
	uint64_t downloads; /* that it had to start */
} ZfWaited;

void zf_prefetcher_observe(ZfPrefetcher *prefetcher, const ZfRun *run, uint64_t reader,
                           ZfWaited waited, void *context);

/* Knows when readers come and go. */
ZfCredits *zf_prefetcher_credits(ZfPrefetcher *prefetcher);

/* Says that loads have been withdrawn, so that a walk which goes on has to queue them again. */
void zf_prefetcher_rewind(ZfPrefetcher *prefetcher);

void zf_prefetcher_forget(ZfPrefetcher *prefetcher, GHashTable *arrays);
