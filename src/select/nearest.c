/* The cell or station that is nearest to a place, by great circle. */
#include "zarrfs/select/grid.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define EARTH_RADIUS 6371.0 /* km */
#define SAME_PLACE 2e-6     /* radians: what a float's rounding may move */

/* The nearer neighbour counts, since a grid of tiles jumps from one to the next. */
static double cell_length(const ZfGrid *grid, uint64_t cell, const ZfSide *side)
{
	ZfPlace own = zf_grid_place(grid, cell);
	uint64_t at = zf_side_index(side, cell);

	return fmin(at > 0 ? zf_place_distance(own, zf_grid_place(grid, cell - side->step)) : NAN,
	            at + 1 < side->length
	                    ? zf_place_distance(own, zf_grid_place(grid, cell + side->step))
	                    : NAN);
}

/* Along its longer side. */
static double cell_size(const ZfGrid *grid, uint64_t cell)
{
	return fmax(cell_length(grid, cell, &grid->sides[0]),
	            cell_length(grid, cell, &grid->sides[1]));
}

static int compare_places(const void *a, const void *b)
{
	const ZfPlace *one = a, *other = b;

	return ZF_ORDER(one->latitude, other->latitude)
	               ?: ZF_ORDER(one->longitude, other->longitude);
}

/* They are sorted by latitude, so the search ends where that alone differs by more. */
static bool has_neighbour_within(const GArray *places, guint own, double reach)
{
	const ZfPlace *all = (const ZfPlace *)places->data;

	for (int64_t way = -1; way <= 1; way += 2) {
		for (int64_t i = own + way;
		     i >= 0 && i < places->len &&
		     zf_radians(fabs(all[i].latitude - all[own].latitude)) < reach;
		     i += way) {
			double distance = zf_place_distance(all[own], all[i]);

			if (distance > 0 && distance < reach)
				return true;
		}
	}
	return false;
}

/* Sorted, and each once: a table of observations names a station again and again. */
static GArray *distinct_places(const ZfGrid *grid)
{
	GArray *places = g_array_new(false, false, sizeof(ZfPlace));

	for (uint64_t i = 0; i < grid->array->shape[0]; i++) {
		ZfPlace place = zf_grid_place(grid, i);

		if (isfinite(place.latitude + place.longitude))
			g_array_append_val(places, place);
	}
	return zf_sort_distinct(places, compare_places);
}

/* Whether some station has no other place nearer than this, though there are others. */
static bool has_spacing_of(const ZfGrid *grid, double spacing)
{
	g_autoptr(GArray) places = distinct_places(grid);

	for (guint i = 0; i < places->len; i++)
		if (!has_neighbour_within(places, i, spacing))
			return has_neighbour_within(places, i, 2 * G_PI);
	return false;
}

static bool parse_place(const ZfGrid *grid, const ZfTerm *latitude, const ZfTerm *longitude,
                        ZfPlace *place, GError **error)
{
	ZfLabel north, east;

	if (!grid->is_on_sphere)
		return zf_fail(
		        error, USAGE,
		        "%s and %s do not hold degrees, so no cell is nearest by great circle; use sel or isel",
		        latitude->name, longitude->name);
	if (!zf_coordinate_parse(grid->latitudes, zf_term_first(latitude)->from, &north, error) ||
	    !zf_coordinate_parse(grid->longitudes, zf_term_first(longitude)->from, &east, error))
		return false;
	*place = (ZfPlace){ .latitude = (double)north.number, .longitude = (double)east.number };
	return (fabs(place->latitude) <= 90 && isfinite(place->longitude)) ||
	       zf_fail(error, USAGE, "there is no such place; a latitude is from -90 to 90");
}

static bool check_distance(const ZfGrid *grid, uint64_t cell, double distance,
                           const ZfTerm *latitude, const ZfTerm *longitude, GError **error)
{
	bool has_stations = grid->array->rank == 1;
	ZfPlace place = zf_grid_place(grid, cell);

	if (isinf(distance))
		return zf_fail(error, USAGE, "no %s has a place",
		               has_stations ? "station" : "cell");
	return distance <= SAME_PLACE ||
	       (has_stations ? has_spacing_of(grid, distance / 2)
	                     : distance <= 2 * cell_size(grid, cell)) ||
	       zf_fail(error, USAGE,
	               "this is too far outside the data: the nearest %s is %.0f km away, at %s=%g,%s=%g",
	               has_stations ? "station" : "cell", distance * EARTH_RADIUS, latitude->name,
	               place.latitude, longitude->name, place.longitude);
}

bool zf_find_nearest(const ZfGrid *grid, const ZfTerm *latitude, const ZfTerm *longitude,
                     ZfIndices **positions, GError **error)
{
	ZfPlace wanted;
	uint64_t best = 0;
	double least = INFINITY;

	if (!parse_place(grid, latitude, longitude, &wanted, error))
		return false;
	for (uint64_t cell = 0, size = zf_array_size(grid->array); cell < size; cell++) {
		ZfPlace place = zf_grid_place(grid, cell);
		double distance = zf_radians(fabs(place.latitude - wanted.latitude)) < least
		                          ? zf_place_distance(place, wanted)
		                          : INFINITY;

		if (distance < least && zf_grid_has_place(grid, cell)) {
			best = cell;
			least = distance;
		}
	}
	if (!check_distance(grid, best, least, latitude, longitude, error))
		return false;
	for (size_t d = 0; d < grid->array->rank; d++) {
		uint64_t index = zf_side_index(&grid->sides[d], best);

		positions[d] = zf_indices_range(index, index + 1);
	}
	return true;
}
