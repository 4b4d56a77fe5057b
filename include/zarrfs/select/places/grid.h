/*
 * Cells that each have a latitude and a longitude: a curvilinear or unstructured grid, or stations.
 * Cells are counted in row-major order. One thread uses it, for one search.
 */
#pragma once

#include "zarrfs/select/selection.h"

/* In degrees, unless the grid is not on the sphere. */
typedef struct {
	double latitude, longitude;
} ZfPlace;

/* One dimension. */
typedef struct {
	uint64_t step, length; /* `step` is how many cells lie from one index to the next */
	uint64_t low, high;    /* the indices without the halo, which repeats some of them */
	bool is_cyclic;        /* so that `low` follows `high - 1` */
} ZfSide;

typedef struct ZfGrid {
	const ZfArray *array;                 /* whose shape both have */
	ZfCoordinate *latitudes, *longitudes; /* one may be NULL */
	bool is_on_sphere;                    /* both are there, and hold angles */
	ZfSide sides[ZF_MAX_RANK];
	GHashTable *made_up; /* the places at which a model has put cells that it dropped */

	/* All its rows and columns, if a cut has left too few to tell those places; or NULL. */
	struct ZfGrid *uncut;
	ZfArray *uncut_arrays[2];
} ZfGrid;

/* Either array may be NULL, and is then looked for beside the other. Starts as zeros. Blocks. */
bool zf_grid_load(ZfGrid *grid, const ZfSearch *search, const ZfArray *latitude,
                  const ZfArray *longitude, GError **error);
void zf_grid_clear(ZfGrid *grid);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfGrid, zf_grid_clear)

/* NaN for a cell whose place is missing, impossible or made up. */
ZfPlace zf_grid_place(const ZfGrid *grid, uint64_t cell);

/* Whether it has a place, and is no part of a halo. */
bool zf_grid_has_place(const ZfGrid *grid, uint64_t cell);

static inline uint64_t zf_side_index(const ZfSide *side, uint64_t cell)
{
	return cell / side->step % side->length;
}

static inline double zf_radians(double degrees)
{
	return degrees * G_PI / 180;
}

static inline double zf_degrees(double radians)
{
	return radians * 180 / G_PI;
}

/* The great circle, in radians. */
double zf_place_distance(ZfPlace a, ZfPlace b);

/* How many degrees of longitude, either way, the places within so many degrees of one reach. */
double zf_longitudes_within(ZfPlace centre, double radius);

/* Whether three places follow each other in a line, in steps that differ by at most this factor. */
bool zf_places_line_up(ZfPlace a, ZfPlace b, ZfPlace c, double factor);

/* The cell that is nearest to each place. After a failure, `failed` says which is outside. */
bool zf_grid_find_nearest(const ZfGrid *grid, const ZfPlace *places, size_t count, uint64_t *cells,
                          size_t *failed, GError **error);

/* The steps of grid_load.c. The first takes the shape, once the coordinates are there. */
void zf_grid_lay_out(ZfGrid *grid, const ZfArray *array);

/* Whether rows or columns are missing, and a place may be made up. That is worth a download. */
bool zf_grid_needs_uncut(const ZfGrid *grid);

/* Returns whether it is curvilinear, and then finds the places that are made up. */
bool zf_grid_examine(ZfGrid *grid);

/* Finds the halos and the cyclic sides of a curvilinear grid. */
void zf_grid_find_seams(ZfGrid *grid);
