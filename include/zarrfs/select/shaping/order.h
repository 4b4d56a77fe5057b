/* The order of dimensions. */
#pragma once

#include "zarrfs/cf/geo/rasters.h"

/* Time first, and y and x last, unless a user has chosen an order. The name may be NULL. */
void zf_order_for_maps(const ZfDataset *subset, const ZfRasters *rasters,
                       const char *time_dimension);
