/* Where latitude and longitude share their dimensions: curvilinear grids, and stations. */
#pragma once

#include "zarrfs/select/grid.h"
#include "zarrfs/select/selection.h"
#include "zarrfs/select/uses.h"

/* The latitude or the longitude, and what is asked of it. Both are NULL if nothing is. */
typedef struct {
	const ZfTerm *term;
	const ZfArray *array;
} ZfPointTerm;

/* To the nearest cell by great circle, or else to the rows and columns that hold a box. */
bool zf_cut_by_place(ZfDataset *subset, ZfSearch *search, ZfPointTerm latitude,
                     ZfPointTerm longitude, bool is_nearest, GError **error);

/* Its two searches set the positions along each dimension. A box may lack either term. */
typedef bool ZfGridSearch(const ZfGrid *grid, const ZfTerm *latitude, const ZfTerm *longitude,
                          ZfIndices **positions, GError **error);

ZfGridSearch zf_find_box, zf_find_nearest;
