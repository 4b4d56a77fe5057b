/* One box of a source chunk, and where in a reply it goes. */
#pragma once

#include "zarrfs/cache/cache.h"
#include "zarrfs/shape/tiling.h"

typedef struct {
	const ZfTiling *tiling;
	uint64_t chunk;
	ZfCopy copy;
	char *to;
	ZfSpan span; /* within the chunk */
} ZfPiece;

/* The cursor's. `gathered` is where the elements of its run go. */
void zf_piece_describe(ZfPiece *piece, const ZfCursor *cursor, const ZfRun *run, char *gathered);

void zf_piece_copy(const ZfPiece *piece, ZfBlock *block, ZfCache *cache);

/* False if the chunk is not there as decoded, or with an error. */
bool zf_piece_copy_from_spill(const ZfPiece *piece, ZfBlockId id, ZfSpill *spill, ZfMemory *memory,
                              GError **error);
