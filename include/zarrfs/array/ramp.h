/* An array that the store implies and does not hold: evenly spaced values, such as a raster's axis.
 */
#pragma once

#include "zarrfs/array/dataset.h"

/* The axis of a dimension in the group; or with a length of 0, a scalar. The hierarchy must last.
 */
ZfArray *zf_ramp_new(ZfHierarchy *hierarchy, const ZfGroup *group, const char *name,
                     uint64_t length, double start, double step);

/* Some elements of the stored array. */
void zf_ramp_write(const ZfArray *array, ZfSegment indices, char *out);
