/*
 * Decoded blocks, shared by all readers. The cache takes whatever memory nothing else needs.
 *
 * Eviction is least-recently-used, except that a block ages more slowly while it waits for its
 * first use, and more slowly still once it has been come back to. So a scan pushes out its own
 * blocks first. Any thread may call in; calls hold one short lock.
 */
#pragma once

#include "zarrfs/base/memory.h"
#include "zarrfs/cache/spill.h"

#define ZF_NO_READER UINT64_MAX

typedef struct ZfCache ZfCache;

/* Becomes the budget's way to reclaim memory. */
ZfCache *zf_cache_new(ZfMemory *memory, ZfSpill *spill, ZfStats *stats);
void zf_cache_free(ZfCache *cache);

/* Returns a reference for the caller to drop, or NULL on a miss. `reader` tells users apart. */
ZfBlock *zf_cache_lookup(ZfCache *cache, ZfBlockId id, uint64_t reader);

/* Counts a use by someone who holds the block already. */
void zf_cache_touch(ZfCache *cache, ZfBlockId id);

/* Does not count as a use. */
bool zf_cache_has(ZfCache *cache, ZfBlockId id);

/* May reclaim memory, so the caller must hold no lock. */
void zf_cache_insert(ZfCache *cache, ZfBlock *block, bool prefetched);

/* Forgets the block with this id if it has this version. */
void zf_cache_drop(ZfCache *cache, ZfBlockId id, const char *version);
