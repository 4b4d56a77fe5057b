/*
 * Where the points of a message lie. Whatever its scanning mode, a grid of rows and columns is
 * shown row by row, with axes that run as its first row and column do. Any other is a list of
 * points.
 */
#pragma once

#include "zarrfs/base/json.h"
#include "zarrfs/grib/keys.h"

typedef struct {
	/*
	 * Its members are:
	 *
	 *   dimensions   each with a name, a length, and perhaps the values and attributes of an
	 * axis mapping      the attributes of its grid mapping, if it needs one has_places present
	 * if each cell has a latitude and longitude of its own attributes   for its variables lack
	 * why it cannot be shown, in place of all the others
	 */
	cJSON *description;
	uint64_t digest;
	size_t count, rows, columns; /* no rows for a list */
	double *x, *y;
} ZfGribGrid;

/* Holds the grids that have been met, since most messages share theirs. */
GHashTable *zf_grib_grids_new(void);
const ZfGribGrid *zf_grib_grid_find(GHashTable *grids, codes_handle *message, GError **error);

/* The values, latitudes or longitudes of its cells, as the request asks. */
double *zf_grib_grid_decode(const ZfGribGrid *grid, codes_handle *message,
                            const ZfGribRequest *request, GError **error);
