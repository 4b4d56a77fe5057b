/* Boxes and nearest places where latitude and longitude share dimensions: curvilinear grids,
 * stations. */
#pragma once

#include "zarrfs/select/selection.h"
#include "zarrfs/select/uses.h"

/* The latitude or the longitude, and what is asked of it. Both are NULL if nothing is. */
typedef struct {
	const ZfTerm *term;
	const ZfArray *array;
} ZfPointTerm;

/* The rows and columns that hold the cells within the ranges. */
bool zf_cut_to_box(ZfDataset *subset, ZfSearch *search, ZfPointTerm latitude, ZfPointTerm longitude,
                   GError **error);

/* The nearest cell or station, by great circle. */
bool zf_cut_to_nearest(ZfDataset *subset, ZfSearch *search, ZfPointTerm latitude,
                       ZfPointTerm longitude, GError **error);
