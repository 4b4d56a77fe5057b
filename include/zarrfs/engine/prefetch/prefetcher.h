/*
 * Loads what the pattern of reads promises, and nothing when there is no pattern.
 *
 * It watches tiles, not file offsets, so it works alike for every format, and across the files of a
 * Zarr view. Any thread may call in.
 */
#pragma once

#include "zarrfs/engine/prefetch/stream.h"

typedef struct ZfPrefetcher ZfPrefetcher;

ZfPrefetcher *zf_prefetcher_new(const ZfPrefetchRoom *room, ZfPrefetch *prefetch);
void zf_prefetcher_free(ZfPrefetcher *prefetcher);

typedef struct {
	const ZfRun *run;
	uint64_t reader;
	uint64_t downloaded; /* bytes that the run had to ask for, as far as is known */
} ZfObservation;

void zf_prefetcher_observe(ZfPrefetcher *prefetcher, const ZfObservation *seen, void *context);

/* Knows when readers come and go. */
ZfCredits *zf_prefetcher_credits(ZfPrefetcher *prefetcher);

/* Says that loads have been withdrawn, so that a walk which goes on has to queue them again. */
void zf_prefetcher_rewind(ZfPrefetcher *prefetcher);

void zf_prefetcher_forget(ZfPrefetcher *prefetcher, GHashTable *arrays);
