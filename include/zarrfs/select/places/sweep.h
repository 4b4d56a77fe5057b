/* The nearest cells to many places, in one pass over a grid and with no memory for its cells. */
#pragma once

#include "zarrfs/select/places/grid.h"

typedef struct {
	uint64_t cell;
	double distance; /* in radians; infinite until it is known */
} ZfNearest;

/* Finds those not yet known that lie within `reach`, in radians. */
void zf_sweep(const ZfGrid *grid, const ZfPlace *places, ZfNearest *nearest, size_t count,
              double reach);
