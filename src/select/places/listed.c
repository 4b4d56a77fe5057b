/* A surface that has a latitude and a longitude for each cell: see grid.h. */
#include "zarrfs/select/places/surface.h"

#include <math.h>

#include "zarrfs/base/error.h"

static bool load(ZfSurface *surface, const ZfSearch *search, GError **error)
{
	return zf_grid_load(&surface->grid, search, surface->y, surface->x, error);
}

static ZfPlace place_of(const ZfSurface *surface, uint64_t cell)
{
	return zf_grid_has_place(&surface->grid, cell)
	               ? zf_grid_place(&surface->grid, cell)
	               : (ZfPlace){ .latitude = NAN, .longitude = NAN };
}

static bool find_nearest(const ZfSurface *surface, const ZfPlace *places, size_t count,
                         uint64_t *cells, size_t *failed, GError **error)
{
	*failed = count;
	return surface->grid.is_on_sphere
	               ? zf_grid_find_nearest(&surface->grid, places, count, cells, failed, error)
	               : zf_fail(error, USAGE,
	                         "%s and %s do not hold degrees, so no cell is nearest by great circle; use sel or isel",
	                         surface->y->name, surface->x->name);
}

static bool find_box(const ZfSurface *surface, const ZfPlaceBox *box, ZfIndices **positions,
                     GError **error)
{
	return zf_grid_find_box(&surface->grid, box, positions, error);
}

const ZfSurfaceKind zf_listed_surface = {
	.load = load, .place = place_of, .find_nearest = find_nearest, .find_box = find_box
};
