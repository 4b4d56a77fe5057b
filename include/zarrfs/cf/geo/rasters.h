/*
 * The arrays of a store that lie on a horizontal grid, and where that is.
 *
 * It is found once, from the whole store, since a selection may leave out the groups that say it.
 * It is then immutable, and borrows the dataset.
 */
#pragma once

#include "zarrfs/array/dataset.h"
#include "zarrfs/cf/geo/crs.h"
#include "zarrfs/cf/geo/transform.h"

typedef struct {
	size_t y, x;      /* among the stored dimensions */
	const ZfCrs *crs; /* NULL if none is stated, or none is needed */
	bool has_transform, has_stored_axes;
	ZfTransform transform;
	bool is_node; /* its attributes give the centres of cells */

	/* Beside the array itself, these may have attributes that place it. Each may be NULL. */
	const ZfArray *stored_mapping;
	const ZfGroup *group, *pyramid;
	const cJSON *level; /* in the layout of the pyramid */

	const ZfArray *mapping; /* the grid mapping to show: a stored one, a computed one or NULL */
	const char *problem;    /* why tools cannot place it, or NULL */
} ZfRaster;

typedef struct ZfRasters ZfRasters;

/* Adds to the dataset the axes that a transform implies, and marks those that are in degrees. */
ZfRasters *zf_rasters_find(ZfDataset *dataset);
void zf_rasters_free(ZfRasters *rasters);

/* For an array or a part of one; NULL if it is no raster. */
const ZfRaster *zf_rasters_get(const ZfRasters *rasters, const ZfArray *array);

/* The list of a group's levels under GeoZarr's `multiscales`, or NULL. */
const cJSON *zf_pyramid_layout(const cJSON *attributes);
