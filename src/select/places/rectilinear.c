/* A surface with an axis of latitudes and one of longitudes. */
#include "zarrfs/select/places/surface.h"

#include "zarrfs/base/error.h"

static ZfCoordinate *load_axis(const ZfArray *array, const ZfSearch *search, GError **error)
{
	g_autoptr(ZfCoordinate) axis = zf_search_load(search, array, error);

	return axis && (axis->texts || axis->time.has_dates)
	               ? zf_fail_null(error, USAGE, "%s holds no places", array->name)
	               : g_steal_pointer(&axis);
}

bool zf_load_axes(ZfSurface *surface, const ZfSearch *search, GError **error)
{
	surface->ys = load_axis(surface->y, search, error);
	surface->xs = surface->ys ? load_axis(surface->x, search, error) : NULL;
	return surface->xs != NULL;
}

static bool find_on_axis(const ZfArray *array, ZfCoordinate *axis, double wanted, uint64_t *index,
                         GError **error)
{
	g_auto(ZfPicks) picks = zf_picks_begin(axis);

	if (!zf_pick_nearest_to(&picks, (ZfLabel){ .number = wanted }, error)) {
		g_prefix_error(error, "%s: ", array->name);
		return false;
	}
	*index = g_array_index(picks.segments, ZfSegment, 0).start;
	return true;
}

bool zf_find_on_axes(const ZfSurface *surface, double y, double x, uint64_t *cell, GError **error)
{
	uint64_t row, column;

	if (!find_on_axis(surface->y, surface->ys, y, &row, error) ||
	    !find_on_axis(surface->x, surface->xs, x, &column, error))
		return false;
	*cell = row * surface->xs->length + column;
	return true;
}

static bool load(ZfSurface *surface, const ZfSearch *search, GError **error)
{
	return zf_load_axes(surface, search, error) &&
	       ((surface->ys->interpretation.angle.axis &&
	         surface->xs->interpretation.angle.axis) ||
	        zf_fail(error, USAGE, "%s and %s do not hold degrees", surface->y->name,
	                surface->x->name));
}

static ZfPlace place_of(const ZfSurface *surface, uint64_t cell)
{
	return (ZfPlace){
		.latitude =
		        (double)zf_coordinate_at(surface->ys, cell / surface->xs->length).number,
		.longitude =
		        (double)zf_coordinate_at(surface->xs, cell % surface->xs->length).number
	};
}

static bool find_nearest(const ZfSurface *surface, const ZfPlace *places, size_t count,
                         uint64_t *cells, size_t *failed, GError **error)
{
	for (*failed = 0; *failed < count; ++*failed)
		if (!zf_find_on_axes(surface, places[*failed].latitude, places[*failed].longitude,
		                     &cells[*failed], error))
			return false;
	return true;
}

const ZfSurfaceKind zf_rectilinear_surface = { .load = load,
	                                       .place = place_of,
	                                       .find_nearest = find_nearest };
