/* What the attributes around an array say of its place: its own, and those that it inherits. */
#pragma once

#include "zarrfs/cf/geo/rasters.h"

/* A table in which each set of attributes is read once, however many arrays share it. */
GHashTable *zf_georeferences_new(void);

/*
 * False if the array is no raster. Leaves `crs` and `mapping` of the raster unset, and gives the
 * definition of its coordinate reference system, or NULL, which `known` owns.
 */
bool zf_georeference_find(GHashTable *known, const ZfGroup *group, const ZfArray *array,
                          ZfRaster *raster, const char **crs);

/* Sets `is_georeferenced` of the rasters that have a system, a transform or a grid mapping. */
void zf_mark_georeferenced(ZfDataset *dataset);

/* Whether CF's tools can read the array as a grid mapping. */
bool zf_is_grid_mapping(const ZfArray *array);

/* The axis that the store holds for a dimension of an array, or NULL. */
const ZfArray *zf_stored_axis(const ZfGroup *group, const ZfArray *array, size_t d);
