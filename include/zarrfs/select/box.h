/* The rows and columns of a curvilinear grid that hold a box of latitudes and longitudes. */
#pragma once

#include "zarrfs/select/grid.h"
#include "zarrfs/select/selection.h"

/* Either term may be NULL. Sets the positions for each of the grid's dimensions. */
bool zf_find_box(const ZfGrid *grid, const ZfTerm *latitude, const ZfTerm *longitude,
                 ZfIndices **positions, GError **error);
