/* Has the attributes of a subset say where its rasters lie. */
#pragma once

#include "zarrfs/cf/geo/rasters.h"

/* Puts back the transforms that a cut has dropped, and moves them, the boxes and the shapes. */
void zf_places_follow_cuts(ZfDataset *subset, const ZfRasters *rasters);

/* For netCDF: labels the axes and adds the grid mappings. Each change gets a line. */
void zf_places_add_cf(ZfDataset *subset, const ZfRasters *rasters, GPtrArray *notes,
                      GPtrArray *warnings);

/* For the views that show only what the store holds. Axes stay if nothing else places a raster. */
void zf_places_remove_computed(ZfDataset *subset);
