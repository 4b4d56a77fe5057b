/*
 * Notices a reader that steps through chunks and has to download them again, and warns once.
 *
 * Any thread may call in.
 */
#pragma once

#include <stdatomic.h>

#include "zarrfs/base/log.h"
#include "zarrfs/cache/block.h"
#include "zarrfs/plan/tiling.h"

#define ZF_THRASH_SLOTS 16384 /* of a slab with ten times the chunks, some are still remembered */

typedef struct {
	_Atomic uint64_t arrived[ZF_THRASH_SLOTS];
	atomic_bool has_warned;
} ZfThrash;

/* A reader has got a chunk that it waited for. */
void zf_thrash_note_arrival(ZfThrash *thrash, ZfBlockId id);
bool zf_thrash_has_arrived(ZfThrash *thrash, const ZfCursor *cursor);

/* The cursor's chunk is being downloaded again. */
void zf_thrash_warn(ZfThrash *thrash, const ZfCursor *cursor, ZfLog *log);
