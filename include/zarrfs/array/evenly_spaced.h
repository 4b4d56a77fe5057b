/* An array that the store implies and does not hold: evenly spaced values, as a raster's axis. */
#pragma once

#include "zarrfs/array/dataset.h"

/* The axis of a dimension in the group; or with a length of 0, a scalar. NULL if it is too long. */
ZfArray *zf_evenly_spaced_new(const ZfGroup *group, const char *name, uint64_t length, double start,
                              double step);
