/* What a cut adds to say where its cells lie, and which point each is for. */
#pragma once

#include "zarrfs/select/places/points.h"
#include "zarrfs/select/places/surface.h"

#define ZF_POINT "point" /* the dimension of a list */

/* These keep derived arrays for later: of the cells' places, and of the points' labels. */
void zf_keep_places(const ZfSurface *surface, const uint64_t *cells, size_t count,
                    ZfSearch *search);
void zf_keep_labels(const ZfPoints *points, ZfSearch *search);

/*
 * After the cut, these recall and add them as coordinates of these variables. They lie along the
 * dimension, or with NULL are scalars.
 */
void zf_show_places(ZfDataset *subset, const GArray *variables, const char *dimension,
                    ZfSearch *search);
void zf_show_labels(ZfDataset *subset, const GArray *variables, const ZfPoints *points,
                    ZfSearch *search);

/* The uses by data of the surface's first side. Their `d` is stale once that is cut. */
GArray *zf_variables_on(const ZfSurface *surface, const ZfDataset *subset);

/* Refuses a variable on another grid, such as a staggered wind, which a cut would pass over. */
bool zf_check_one_grid(const ZfSurface *surface, const ZfDataset *subset, GError **error);

/* Makes its sides, which have been cut to the same points, into the dimension of a station file. */
bool zf_make_stations(const ZfSurface *surface, ZfDataset *subset, const GArray *variables,
                      GError **error);
