/*
 * Blocks, shared by all readers. The cache takes whatever memory nothing else needs.
 *
 * Eviction is least-recently-used, except that blocks age at different speeds by their class, so
 * a scan pushes out its own blocks first. Any thread may call in. A call holds one short lock,
 * which it shares with a sixteenth of the chunks.
 */
#pragma once

#include "zarrfs/base/memory.h"
#include "zarrfs/cache/spill.h"

#define ZF_NO_READER UINT64_MAX

typedef enum {
	ZF_COMPRESSED, /* the stored form of a block that is also here decoded */
	ZF_CONSUMED,   /* done with, and easily made again; only the latest few are kept */
	ZF_USED,       /* by one reader, once */
	ZF_PREFETCHED, /* and not yet used */
	ZF_REUSED,     /* someone has come back to it */
	ZF_LRU_CLASSES,
} ZfLruClass;

typedef struct ZfCache ZfCache;

/* Becomes the budget's way to reclaim memory. The spill file must outlive it. */
ZfCache *zf_cache_new(ZfMemory *memory, ZfSpill *spill, ZfStats *stats);
void zf_cache_free(ZfCache *cache);

/* Returns a reference for the caller to drop, or NULL on a miss. `reader` tells users apart. */
ZfBlock *zf_cache_lookup(ZfCache *cache, ZfBlockId id, uint64_t reader);

/* Counts the first use of a prefetched block, by someone who holds it already. */
void zf_cache_use_prefetched(ZfCache *cache, ZfBlockId id);

/* Does not count as a use. */
bool zf_cache_has(ZfCache *cache, ZfBlockId id);

/* May reclaim memory, so the caller must hold no lock. */
void zf_cache_insert(ZfCache *cache, ZfBlock *block, ZfLruClass lru_class);

/*
 * Counts bytes that were taken from a block. Once it has been read to the end, its stored form
 * takes over if that is here, being smaller. A scan then keeps reusing warm buffers.
 */
void zf_cache_note_read(ZfCache *cache, ZfBlock *block, uint64_t offset, uint64_t bytes);

/* Forgets the block with this id if it has this version. */
void zf_cache_drop(ZfCache *cache, ZfBlockId id, const char *version);

/* Forgets which chunks and shards of an array are absent. It goes through the whole cache. */
void zf_cache_drop_absent(ZfCache *cache, ZfIdentity array);

/*
 * The version in which any generation left this chunk here or in the spill file, if a change in the
 * store would show in it; or NULL. To be freed.
 */
char *zf_cache_kept_version(ZfCache *cache, ZfBlockId id);

/* Has what is kept in that version serve the generation of `id` too. False if nothing is. */
bool zf_cache_adopt(ZfCache *cache, ZfBlockId id, const char *version);
