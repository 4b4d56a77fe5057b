/* The cells of two stored dimensions that a part shows. All others are gaps. */
#pragma once

#include "zarrfs/array/indices.h"

typedef struct ZfStencil {
	uint64_t low[2], count[2]; /* the rectangle of indices that has a bit for each cell */
	uint8_t bits[];
} ZfStencil;

/* A ZfStencil around these indices that shows nothing yet; NULL if it is past this many cells. */
GBytes *zf_stencil_new(const ZfIndices *rows, const ZfIndices *columns, uint64_t most_cells);
void zf_stencil_add(ZfStencil *stencil, uint64_t row, uint64_t column);

bool zf_stencil_shows(const ZfStencil *stencil, uint64_t row, uint64_t column);
bool zf_stencil_shows_any(const ZfStencil *stencil, ZfSegment rows, ZfSegment columns);

/* In bytes. */
size_t zf_stencil_size(const ZfStencil *stencil);
