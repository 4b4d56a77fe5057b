/* The cell or station that is nearest to a place, by great circle. */
#include "zarrfs/select/places/grid.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/places/sweep.h"

#define EARTH_RADIUS 6371.0 /* km */
#define FEW_PLACES 4        /* that are not worth a sweep */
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

typedef struct {
	const ZfGrid *grid;
	GArray *stations;     /* their distinct places, once they are needed */
	double known_spacing; /* that some station has at least */
} Judge;

/* Whether some station has no other place nearer than this, though there are others. */
static bool has_spacing_of(Judge *judge, double spacing)
{
	if (spacing <= judge->known_spacing)
		return true;
	judge->stations = judge->stations ?: distinct_places(judge->grid);
	for (guint i = 0; i < judge->stations->len; i++) {
		if (!has_neighbour_within(judge->stations, i, spacing)) {
			judge->known_spacing = spacing;
			return has_neighbour_within(judge->stations, i, 2 * G_PI);
		}
	}
	return false;
}

static bool check_distance(Judge *judge, ZfNearest found, GError **error)
{
	const ZfGrid *grid = judge->grid;
	bool has_stations = grid->array->rank == 1;
	ZfPlace place = zf_grid_place(grid, found.cell);

	if (isinf(found.distance))
		return zf_fail(error, USAGE, "no %s has a place",
		               has_stations ? "station" : "cell");
	return found.distance <= SAME_PLACE ||
	       (has_stations ? has_spacing_of(judge, found.distance / 2)
	                     : found.distance <= 2 * cell_size(grid, found.cell)) ||
	       zf_fail(error, USAGE,
	               "this is too far outside the data: the nearest %s is %.0f km away, at lat=%g,lon=%g",
	               has_stations ? "station" : "cell", found.distance * EARTH_RADIUS,
	               place.latitude, place.longitude);
}

static ZfNearest find_one(const ZfGrid *grid, ZfPlace wanted)
{
	ZfNearest best = { .distance = INFINITY };

	for (uint64_t cell = 0, size = zf_array_size(grid->array); cell < size; cell++) {
		ZfPlace place = zf_grid_place(grid, cell);
		double distance = zf_radians(fabs(place.latitude - wanted.latitude)) < best.distance
		                          ? zf_place_distance(place, wanted)
		                          : INFINITY;

		if (distance < best.distance && zf_grid_has_place(grid, cell))
			best = (ZfNearest){ cell, distance };
	}
	return best;
}

/* A place that no sweep has reached is found alone, and tells how far the next one should reach. */
bool zf_grid_find_nearest(const ZfGrid *grid, const ZfPlace *places, size_t count, uint64_t *cells,
                          size_t *failed, GError **error)
{
	g_autofree ZfNearest *nearest = g_new(ZfNearest, count);
	Judge judge = { grid };
	double reach = SAME_PLACE;
	size_t i = 0;

	for (size_t n = 0; n < count; n++)
		nearest[n] = (ZfNearest){ .distance = INFINITY };
	for (; i < count; i++) {
		bool is_unreached = isinf(nearest[i].distance);

		if (is_unreached)
			nearest[i] = find_one(grid, places[i]);
		if (!check_distance(&judge, nearest[i], error))
			break;
		cells[i] = nearest[i].cell;
		if (is_unreached && count - i > FEW_PLACES) {
			reach = fmax(3 * MAX(reach, nearest[i].distance),
			             grid->array->rank == 2 ? cell_size(grid, cells[i]) : 0);
			zf_sweep(grid, places + i, nearest + i, count - i, reach);
		}
	}
	g_clear_pointer(&judge.stations, g_array_unref);
	*failed = i;
	return i == count;
}
