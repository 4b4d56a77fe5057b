/*
 * Blocks that were pushed out of memory and that a reader will come back to, in an unlinked file.
 *
 * The file is a ring: the oldest block goes first. It is only ever an optimisation, so a failure
 * here is one warning and then a miss. A thread of its own writes. Any thread may call in.
 */
#pragma once

#include "zarrfs/base/log.h"
#include "zarrfs/base/memory.h"
#include "zarrfs/base/workers.h"
#include "zarrfs/cache/block_table.h"

#define ZF_SPILL_BY_FREE_SPACE UINT64_MAX /* as a capacity: half of it, at most 64 GiB */

/* What a capacity comes to in a folder: never more than is free there. */
uint64_t zf_spill_room(const char *folder, uint64_t capacity);

typedef struct ZfSpill ZfSpill;

/* Creates no file until there is something to put in it. A capacity of 0 turns spilling off. */
ZfSpill *zf_spill_new(const char *folder, uint64_t capacity, uint64_t most_queued,
                      ZfThreadPool *threads, ZfStats *stats, ZfLog *log);
void zf_spill_free(ZfSpill *spill);

uint64_t zf_spill_capacity(const ZfSpill *spill);

/*
 * Borrows the block and the version until it calls `done`, perhaps before returning. Waits while
 * `most_queued` bytes are unwritten; if the disk then stands still, the block is dropped.
 */
void zf_spill_put(ZfSpill *spill, const ZfBlockRow *row, const ZfBlock *block, GDestroyNotify done,
                  void *context);
void zf_spill_flush(ZfSpill *spill);

bool zf_spill_has(ZfSpill *spill, ZfBlockId id);

/* False if the block is not there, or is there no longer. */
bool zf_spill_read(ZfSpill *spill, ZfBlockId id, uint64_t offset, size_t size, void *out);

/* All of a block with its version, or NULL. */
ZfBlock *zf_spill_get(ZfSpill *spill, ZfBlockId id, ZfMemory *memory);

void zf_spill_drop(ZfSpill *spill, ZfBlockId id);

/* As for the cache, but for one form. */
char *zf_spill_kept_version(ZfSpill *spill, ZfBlockId id);
bool zf_spill_adopt(ZfSpill *spill, ZfBlockId id, const char *version);
