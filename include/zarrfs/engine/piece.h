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
	int64_t to;     /* within it */
	ZfSpan span;    /* within the chunk */
	bool takes_all; /* its reader goes on to all that is selected */
} ZfPiece;

/* The cursor's. One that is only loaded needs no `gathered`. */
void zf_piece_describe(ZfPiece *piece, const ZfCursor *cursor, const ZfRun *run,
                       ZfGathered *gathered);

typedef void ZfVisitSection(void *context, const ZfPiece *piece, uint64_t section);

/* Cuts it into pieces that each lie in one section, of this size. A section may get several. */
void zf_piece_split(const ZfPiece *piece, uint64_t size, ZfVisitSection *visit, void *context);

/* For one that has no source. */
void zf_piece_write(const ZfPiece *piece, const ZfCursor *cursor, GError **error);

/* From its chunk, or the section that it lies in. Fails if a value cannot be converted. */
void zf_piece_copy(const ZfPiece *piece, ZfBlock *block, ZfCache *cache, GError **error);

/* False if the block, which begins at `offset`, is not there as decoded; or with an error. */
bool zf_piece_copy_from_spill(const ZfPiece *piece, ZfBlockId id, uint64_t offset, ZfSpill *spill,
                              ZfMemory *memory, GError **error);
