/* What a load takes from the cache and the spill file, and what it leaves there. */
#pragma once

#include "zarrfs/cache/cache.h"
#include "zarrfs/engine/load.h"

/* Finds the chunk as stored, and sets the load's origin. No I/O. */
bool zf_load_find_compressed(ZfLoad *load, ZfCache *cache, ZfSpill *spill);

/* For a load from the spill file. False if the chunk is there no longer. */
bool zf_load_read_spilled(ZfLoad *load, ZfSpill *spill, ZfMemory *memory);

/* A block of what was fetched, if that is new, and enough smaller than the chunk to be kept. */
ZfBlock *zf_load_compressed(const ZfLoad *load);

/* These may reclaim memory, so the caller must hold no lock. */
void zf_load_keep_prefetched(ZfCache *cache, ZfBlock *compressed);

/* `decoded` is NULL if only sections are to be decoded, and `compressed` as zf_load_compressed()
 * says. */
void zf_load_keep_decoded(const ZfLoad *load, ZfCache *cache, ZfStats *stats, ZfBlock *decoded,
                          ZfBlock *compressed);
