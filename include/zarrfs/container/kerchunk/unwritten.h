/*
 * A set has no reference for a chunk that its file never wrote, and a null fill_value unless the
 * variable has a `_FillValue`. In netCDF such a chunk holds the library's default fill. In Zarr and
 * in plain HDF5 it holds zeros.
 */
#pragma once

#include "zarrfs/zarr/hierarchy.h"

/* Gives ZF_UNSTATED_FILL to the arrays that were made from netCDF variables. */
void zf_kerchunk_add_default_fills(ZfHierarchy *hierarchy);
