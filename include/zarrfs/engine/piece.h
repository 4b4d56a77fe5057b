/* One box of a source chunk, and where in a reply it goes. */
#pragma once

#include <stdatomic.h>

#include "zarrfs/cache/cache.h"
#include "zarrfs/shape/tiling.h"
#include "zarrfs/zarr/codec.h"

/* Where the elements of a run go. Gaps are masked as they are copied there, where that can be. */
typedef struct {
	char *elements;
	atomic_bool needs_encoding; /* once all are there. Masking some twice does no harm. */
} ZfGathered;

typedef struct {
	const ZfTiling *tiling;
	const ZfMember *member;
	const ZfArray *source; /* as in the cursor */
	uint64_t chunk;
	ZfCopy copy;
	ZfGathered *gathered;
	char *to;    /* within it */
	ZfSpan span; /* within the chunk */
} ZfPiece;

/* The cursor's. */
void zf_piece_describe(ZfPiece *piece, const ZfCursor *cursor, const ZfRun *run,
                       ZfGathered *gathered);

/* For one that has no source. */
void zf_piece_write(const ZfPiece *piece, const ZfCursor *cursor);

/* Fails only for a value that cannot be converted. */
void zf_piece_copy(const ZfPiece *piece, ZfBlock *block, ZfCache *cache, GError **error);

/* False if the chunk is not there as decoded, or with an error. */
bool zf_piece_copy_from_spill(const ZfPiece *piece, ZfBlockId id, ZfSpill *spill, ZfMemory *memory,
                              GError **error);
