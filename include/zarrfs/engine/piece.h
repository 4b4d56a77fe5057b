/* One box of a source chunk, and where in a reply it goes. */
#pragma once

#include "zarrfs/cache/cache.h"
#include "zarrfs/shape/tiling.h"

typedef struct {
	const ZfTiling *tiling;
	const ZfMember *member; /* or NULL */
	const ZfArray *source;  /* as in the cursor */
	uint64_t chunk;
	ZfCopy copy;
	char *to;
	ZfSpan span; /* within the chunk */
} ZfPiece;

/* The cursor's. `gathered` is where the elements of its run go. */
void zf_piece_describe(ZfPiece *piece, const ZfCursor *cursor, const ZfRun *run, char *gathered);

/* These fail only for a value that cannot be converted. The first is as for an absent chunk. */
void zf_piece_fill(const ZfPiece *piece, GError **error);
void zf_piece_copy(const ZfPiece *piece, ZfBlock *block, ZfCache *cache, GError **error);

/* False if the chunk is not there as decoded, or with an error. */
bool zf_piece_copy_from_spill(const ZfPiece *piece, ZfBlockId id, ZfSpill *spill, ZfMemory *memory,
                              GError **error);
