/*
 * Loads what the pattern of reads promises, and nothing when there is no pattern.
 *
 * It watches tiles, not file offsets, so it works alike for every format, and across the files of a
 * Zarr view. Any thread may call in.
 */
#pragma once

#include "zarrfs/engine/loader.h"
#include "zarrfs/plan/tiling.h"

typedef struct ZfPrefetcher ZfPrefetcher;

ZfPrefetcher *zf_prefetcher_new(const ZfServices *services, ZfLoader *loader);
void zf_prefetcher_free(ZfPrefetcher *prefetcher);

/* Queues loads, for the caller to dispatch. `waited` says that the run had to wait for the store.
 */
void zf_prefetcher_observe(ZfPrefetcher *prefetcher, const ZfRun *run, uint64_t reader,
                           bool waited);

void zf_prefetcher_forget(ZfPrefetcher *prefetcher, GHashTable *arrays);
