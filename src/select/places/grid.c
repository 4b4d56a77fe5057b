#include "zarrfs/select/places/grid.h"

#include <math.h>

#define SAMPLES 2000
#define SCATTER UINT64_C(2654435761) /* a prime, so that the samples fall in all columns */
#define MOST_STRETCH 3               /* of a cell, against its neighbour */
#define LEAST_STRAIGHTNESS 0.9

/* How a cell lies to the next two in one direction. */
typedef enum { UNTOLD, CONTINUES, JUMPS } Fit;

double zf_place_distance(ZfPlace a, ZfPlace b)
{
	double north = sin(zf_radians(a.latitude - b.latitude) / 2),
	       east = sin(zf_radians(a.longitude - b.longitude) / 2);
	double haversine = north * north +
	                   cos(zf_radians(a.latitude)) * cos(zf_radians(b.latitude)) * east * east;

	return 2 * asin(sqrt(haversine > 1 ? 1 : haversine));
}

double zf_longitudes_within(ZfPlace centre, double radius)
{
	return fabs(centre.latitude) + radius >= 90
	               ? 180
	               : zf_degrees(
	                         asin(sin(zf_radians(radius)) / cos(zf_radians(centre.latitude))));
}

bool zf_places_line_up(ZfPlace a, ZfPlace b, ZfPlace c, double factor)
{
	double first = zf_place_distance(a, b), second = zf_place_distance(b, c);

	return first > 0 && first <= factor * second && second <= factor * first &&
	       zf_place_distance(a, c) >= LEAST_STRAIGHTNESS * (first + second);
}

static bool is_known(ZfPlace place)
{
	return !isnan(place.latitude + place.longitude);
}

static bool are_same(ZfPlace a, ZfPlace b)
{
	return a.latitude == b.latitude && a.longitude == b.longitude;
}

static guint hash_place(const void *place)
{
	return g_double_hash(&(double){ fabs(((const ZfPlace *)place)->latitude) });
}

static gboolean equal_places(const void *a, const void *b)
{
	return are_same(*(const ZfPlace *)a, *(const ZfPlace *)b);
}

static double number_at(const ZfCoordinate *coordinate, uint64_t cell)
{
	return coordinate ? (double)zf_coordinate_at(coordinate, cell).number : 0;
}

static ZfPlace stored_place(const ZfGrid *grid, uint64_t cell)
{
	return (ZfPlace){ .latitude = number_at(grid->latitudes, cell),
		          .longitude = number_at(grid->longitudes, cell) };
}

/* So many cells on along a side; NaN past its ends. */
static ZfPlace place_beside(const ZfGrid *grid, uint64_t cell, const ZfSide *side, int64_t away)
{
	return zf_side_index(side, cell) + away < side->length
	               ? stored_place(grid, cell + away * side->step)
	               : (ZfPlace){ .latitude = NAN, .longitude = NAN };
}

/* The first of the grid's dimensions. Any before those count times or tiles. */
static size_t first_side(const ZfGrid *grid)
{
	return MAX(grid->array->rank, 2) - 2;
}

/* One number in both coordinates, as in -1,-1 or 0,0. */
static bool looks_filled(ZfPlace place)
{
	return place.latitude == place.longitude || place.latitude + 360 == place.longitude;
}

static bool runs_smoothly(const ZfGrid *grid, const ZfSide *side)
{
	uint64_t size = zf_array_size(grid->array), smooth = 0, rough = 0;

	for (uint64_t i = 0; i < MIN(size, SAMPLES); i++) {
		ZfPlace three[3];
		bool tells = true;

		for (int n = 0; n < 3; n++) {
			three[n] = place_beside(grid, i * SCATTER % size, side, n);
			tells &= is_known(three[n]) && !looks_filled(three[n]);
		}
		if (tells && !are_same(three[0], three[1]) && !are_same(three[1], three[2]))
			++*(zf_places_line_up(three[0], three[1], three[2], MOST_STRETCH) ? &smooth
			                                                                  : &rough);
	}
	return smooth > rough;
}

/* Stations, too, may have places with two dimensions, and may share a place. */
static bool is_curvilinear(const ZfGrid *grid)
{
	const ZfArray *stored = grid->array->stored;
	bool is_smooth = false;

	if (!grid->is_on_sphere || stored->rank < 2 || stored->shape[stored->rank - 1] < 3 ||
	    stored->shape[stored->rank - 2] < 3)
		return false;
	for (size_t d = first_side(grid); d < grid->array->rank; d++) {
		if (grid->sides[d].length < 3)
			continue;
		if (!runs_smoothly(grid, &grid->sides[d]))
			return false;
		is_smooth = true;
	}
	return is_smooth;
}

static bool fits_somewhere(const ZfGrid *grid, uint64_t cell, Fit wanted)
{
	ZfPlace own = stored_place(grid, cell);

	for (size_t d = first_side(grid); d < grid->array->rank; d++) {
		for (int64_t way = -1; way <= 1; way += 2) {
			ZfPlace next = place_beside(grid, cell, &grid->sides[d], way),
			        further = place_beside(grid, cell, &grid->sides[d], 2 * way);
			Fit fit = !is_known(next) || !is_known(further) || are_same(own, next) ||
			                          are_same(own, further) || are_same(next, further)
			                  ? UNTOLD
			          : zf_place_distance(own, next) >
			                          MOST_STRETCH * zf_place_distance(next, further)
			                  ? JUMPS
			                  : CONTINUES;

			if (fit == wanted)
				return true;
		}
	}
	return false;
}

/* A pole may be a whole row of cells at one place, but no real place spreads along both sides. */
static bool is_in_patch(const ZfGrid *grid, uint64_t cell)
{
	ZfPlace own = stored_place(grid, cell);

	for (size_t d = first_side(grid); d < grid->array->rank; d++)
		if (!are_same(own, place_beside(grid, cell, &grid->sides[d], -1)) &&
		    !are_same(own, place_beside(grid, cell, &grid->sides[d], 1)))
			return false;
	return true;
}

/* A place is made up if cells jump to it from the grid around them. */
static void find_made_up(ZfGrid *grid)
{
	ZfPlace last = { .latitude = NAN };

	for (uint64_t cell = 0, size = zf_array_size(grid->array); cell < size; cell++) {
		ZfPlace place = stored_place(grid, cell);
		bool is_repeated = are_same(place, last);

		if ((looks_filled(place) || is_repeated) &&
		    !g_hash_table_contains(grid->made_up, &place) &&
		    (looks_filled(place) || is_in_patch(grid, cell)) &&
		    fits_somewhere(grid, cell, JUMPS))
			g_hash_table_add(grid->made_up, g_memdup2(&place, sizeof place));
		last = place;
	}
}

bool zf_grid_examine(ZfGrid *grid)
{
	if (!is_curvilinear(grid))
		return false;
	if (!grid->uncut)
		find_made_up(grid);
	return true;
}

static uint64_t cell_in_uncut(const ZfGrid *grid, uint64_t cell)
{
	const ZfArray *part = grid->array;
	uint64_t at[ZF_MAX_RANK] = { 0 }, found = 0;

	for (size_t d = 0; d < part->rank; d++)
		at[part->axes[d]] = zf_side_index(&grid->sides[d], cell);
	for (size_t axis = 0; axis < part->stored->rank; axis++)
		found += grid->uncut->sides[axis].step *
		         (axis < first_side(grid->uncut)
		                  ? at[axis]
		                  : zf_indices_at(part->indices[axis], at[axis]));
	return found;
}

/* A real cell may lie at 0,0 too. It is the one that continues its neighbours. */
ZfPlace zf_grid_place(const ZfGrid *grid, uint64_t cell)
{
	if (grid->uncut)
		return zf_grid_place(grid->uncut, cell_in_uncut(grid, cell));

	ZfPlace place = stored_place(grid, cell);
	bool is_made_up = g_hash_table_size(grid->made_up) > 0 &&
	                  g_hash_table_contains(grid->made_up, &place) &&
	                  (is_in_patch(grid, cell) || !fits_somewhere(grid, cell, CONTINUES));

	return is_known(place) && !is_made_up ? place
	                                      : (ZfPlace){ .latitude = NAN, .longitude = NAN };
}

bool zf_grid_has_place(const ZfGrid *grid, uint64_t cell)
{
	for (const ZfSide *side = grid->sides; side < grid->sides + grid->array->rank; side++)
		if (zf_side_index(side, cell) < side->low ||
		    zf_side_index(side, cell) >= side->high)
			return false;
	return is_known(zf_grid_place(grid, cell));
}

static bool holds_angles(const ZfCoordinate *coordinate)
{
	return coordinate && coordinate->interpretation.angle.axis;
}

void zf_grid_lay_out(ZfGrid *grid, const ZfArray *array)
{
	uint64_t step = 1;

	grid->array = array;
	grid->made_up = g_hash_table_new_full(hash_place, equal_places, g_free, NULL);
	grid->is_on_sphere = holds_angles(grid->latitudes) && holds_angles(grid->longitudes);
	for (size_t d = array->rank; d-- > 0;) {
		uint64_t length = array->shape[d];

		grid->sides[d] = (ZfSide){ .step = step, .length = length, .high = length };
		step *= length;
	}
}

bool zf_grid_needs_uncut(const ZfGrid *grid)
{
	const ZfArray *part = grid->array, *stored = part->stored;
	uint64_t size = zf_array_size(part);
	bool is_cut = false;

	for (size_t axis = stored->rank - 2; stored->rank > 1 && axis < stored->rank; axis++)
		is_cut |= part->indices[axis]->length < stored->shape[axis];
	for (uint64_t cell = 0; is_cut && grid->is_on_sphere && cell < size; cell++)
		if (looks_filled(stored_place(grid, cell)) ||
		    (cell > 0 && are_same(stored_place(grid, cell), stored_place(grid, cell - 1))))
			return true;
	return false;
}
