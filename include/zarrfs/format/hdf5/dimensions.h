/* netCDF-4's conventions, by which some of HDF5's datasets are the dimensions of the others. */
#pragma once

#include "zarrfs/format/hdf5/dataset.h"

/*
 * Gives each of the datasets its dimensions, the shape that it is shown in and its netCDF name, and
 * takes out the attributes that say so. Those of a group follow those of its subgroups. The names
 * of the dimensions are kept in `texts`.
 */
void zf_find_dimensions(const GPtrArray *datasets, GStringChunk *texts);

/* Takes out the attributes that libnetcdf keeps to itself. */
void zf_hide_conventions(cJSON *attributes);
