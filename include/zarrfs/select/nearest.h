/* The cell or station that is nearest to a place, by great circle. */
#pragma once

#include "zarrfs/select/grid.h"
#include "zarrfs/select/selection.h"

/* Sets its position in each of the grid's one or two dimensions. */
bool zf_find_nearest(const ZfGrid *grid, const ZfTerm *latitude, const ZfTerm *longitude,
                     ZfIndices **positions, GError **error);
