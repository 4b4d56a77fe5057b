/*
 * The dimensions along which a dataset's cells lie on the Earth, whatever says where they are.
 * Cells are counted in row-major order of its sides. One thread uses it, for one step of a search.
 */
#pragma once

#include "zarrfs/cf/geo/proj.h"
#include "zarrfs/select/places/box.h"

typedef struct ZfSurface ZfSurface;

typedef struct {
	/* Blocks. The others need it first. */
	bool (*load)(ZfSurface *surface, const ZfSearch *search, GError **error);

	/* NaN for a cell that has none. */
	ZfPlace (*place)(const ZfSurface *surface, uint64_t cell);

	/* As zf_grid_find_nearest(). */
	bool (*find_nearest)(const ZfSurface *surface, const ZfPlace *places, size_t count,
	                     uint64_t *cells, size_t *failed, GError **error);

	/* As zf_grid_find_box(). NULL where `sel` cuts each axis by itself. */
	bool (*find_box)(const ZfSurface *surface, const ZfPlaceBox *box, ZfIndices **positions,
	                 GError **error);

	bool is_mapped; /* no array holds the places, and a grid mapping gives them */
} ZfSurfaceKind;

/* Starts as zeros. */
struct ZfSurface {
	const ZfSurfaceKind *kind;
	size_t rank;
	struct {
		const ZfArray *array;
		size_t d;
	} sides[ZF_MAX_RANK];

	/* Latitudes and longitudes, or projected axes; on HEALPix, `y` has the cells' numbers. */
	const ZfArray *y, *x; /* each may be NULL */
	const cJSON *mapping; /* the attributes of the grid mapping, or NULL */

	/* What its kind loads. */
	ZfGrid grid;
	ZfCoordinate *ys, *xs;
	ZfProj *proj;
	double y_scale, x_scale; /* from the axes' units into PROJ's */
	int64_t nside;
	bool is_rotated, is_nested;
};

extern const ZfSurfaceKind zf_rectilinear_surface, zf_listed_surface, zf_projected_surface,
        zf_healpix_surface;

/* These three load nothing. Of these arrays, one may be NULL. */
void zf_surface_of(ZfSurface *surface, const ZfArray *latitude, const ZfArray *longitude);
bool zf_surface_find(ZfSurface *surface, const ZfDataset *dataset, const ZfSearch *search,
                     GError **error);

/* Whether any variable has a grid mapping that places its cells. It gives the first. */
bool zf_surface_find_mapped(ZfSurface *surface, const ZfDataset *dataset, const ZfSearch *search);

/* Whether a grid mapping places any variable by this axis. */
bool zf_is_mapped_axis(const ZfDataset *dataset, const ZfSearch *search, const ZfArray *axis);

/*
 * Takes the mapping from a part of HEALPix's cells, if no coordinate says which they are. A tool
 * would count them from 0. It comes after the last cut, since the steps still know them.
 */
void zf_unmap_unnumbered_cells(ZfDataset *subset);

void zf_surface_clear(ZfSurface *surface);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfSurface, zf_surface_clear)

static inline uint64_t zf_surface_length(const ZfSurface *surface, size_t side)
{
	return surface->sides[side].array->shape[surface->sides[side].d];
}

/* For the kinds with two axes: loads those, and finds the cell that is nearest along each. */
bool zf_load_axes(ZfSurface *surface, const ZfSearch *search, GError **error);
bool zf_find_on_axes(const ZfSurface *surface, double y, double x, uint64_t *cell, GError **error);
