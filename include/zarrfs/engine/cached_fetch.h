/*
 * Fetches by way of the disk cache and the pool, so that nodes which miss together download once.
 *
 * A load is found in a tier and checked against the store; or it is claimed, downloaded and kept;
 * or it waits for whoever has the claim. A few threads make the calls to the tiers, and none of
 * them waits for the store or for a claim. Any thread may call in.
 */
#pragma once

#include "zarrfs/cache/cache.h"
#include "zarrfs/engine/load.h"

typedef struct ZfCachedFetcher ZfCachedFetcher;

/* The cache remembers what has been checked. In an immutable store, nothing is. */
ZfCachedFetcher *zf_cached_fetcher_new(const ZfServices *services, ZfCache *cache,
                                       bool is_immutable);
void zf_cached_fetcher_free(ZfCachedFetcher *fetcher);

/* As zf_loads_fetch(), but `done` is never called before it returns. */
void zf_cached_fetch(ZfCachedFetcher *fetcher, ZfLoad *const *loads, size_t count,
                     const atomic_bool *is_unwanted, GDestroyNotify done, void *context);
