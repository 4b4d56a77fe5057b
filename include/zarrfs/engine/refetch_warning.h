/*
 * Notices a reader that steps through chunks and has to download them again, and warns once.
 *
 * Any thread may call in.
 */
#pragma once

#include <stdatomic.h>

#include "zarrfs/base/log.h"
#include "zarrfs/cache/block.h"
#include "zarrfs/shape/tiling.h"

#define ZF_REFETCH_SLOTS                                                        \
	16384 /* of a slab with ten times the chunks, some are still remembered \
	       */

typedef struct {
	_Atomic uint64_t arrived[ZF_REFETCH_SLOTS];
	atomic_bool has_warned;
} ZfRefetchWarning;

/* A reader has got a chunk that it waited for. */
void zf_refetch_note_arrival(ZfRefetchWarning *refetch, ZfBlockId id);
bool zf_refetch_has_arrived(ZfRefetchWarning *refetch, const ZfCursor *cursor);

/* The cursor's chunk is being downloaded again. */
void zf_refetch_warn(ZfRefetchWarning *refetch, const ZfCursor *cursor, ZfLog *log);
