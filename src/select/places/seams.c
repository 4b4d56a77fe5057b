/*
 * Where a global curvilinear grid meets itself. Its last column is followed by its first, and a
 * tripolar grid folds onto itself in the north. Models repeat cells there, as a halo.
 */
#include "zarrfs/select/places/grid.h"

#include <math.h>

#define SAMPLES 32
#define WIDEST_HALO 8    /* columns, at both ends together */
#define FOLD_ROWS 2      /* how far the halo of a fold lies from the row that it repeats */
#define SEAM_STRETCH 1.5 /* any more would take a missing column for a seam */
#define SAME_PLACE 1e-5  /* radians */

static ZfPlace place_at(const ZfGrid *grid, const ZfSide *side, uint64_t index,
                        const ZfSide *across, uint64_t other_index)
{
	return zf_grid_place(grid, index * side->step + other_index * across->step);
}

/* Whether in most rows the column `low` goes on from the column before `high`. */
static bool closes(const ZfGrid *grid, const ZfSide *side, const ZfSide *across, uint64_t low,
                   uint64_t high)
{
	uint64_t count = MIN(across->length, SAMPLES);
	int votes = 0;

	for (uint64_t i = 0; i < count; i++) {
		uint64_t row = i * across->length / count;
		ZfPlace last = place_at(grid, side, high - 1, across, row),
		        first = place_at(grid, side, low, across, row),
		        second = place_at(grid, side, low + 1, across, row);

		if (!isnan(last.latitude + first.latitude + second.latitude))
			votes += zf_places_line_up(last, first, second, SEAM_STRETCH) ? 1 : -1;
	}
	return votes > 0;
}

/* A halo lies at both ends alike, and its values may be gaps, so the middle is what counts. */
static void find_cycle(const ZfGrid *grid, ZfSide *side, const ZfSide *across)
{
	for (uint64_t halo = 0; halo <= WIDEST_HALO && halo + 3 < side->length; halo++) {
		uint64_t low = halo / 2, high = low + side->length - halo;

		if (closes(grid, side, across, low, high)) {
			side->low = low;
			side->high = high;
			side->is_cyclic = true;
			return;
		}
	}
}

static bool is_in_row(const ZfGrid *grid, const ZfSide *rows, uint64_t row, const ZfSide *columns,
                      ZfPlace place)
{
	for (uint64_t column = 0; column < columns->length; column++) {
		ZfPlace other = place_at(grid, rows, row, columns, column);

		if (zf_radians(fabs(other.latitude - place.latitude)) <= SAME_PLACE &&
		    zf_place_distance(other, place) <= SAME_PLACE)
			return true;
	}
	return false;
}

static bool repeats_row(const ZfGrid *grid, const ZfSide *rows, uint64_t row, uint64_t original,
                        const ZfSide *columns)
{
	uint64_t count = MIN(columns->length, SAMPLES), found = 0;

	for (uint64_t i = 0; i < count; i++) {
		ZfPlace place = place_at(grid, rows, row, columns, i * columns->length / count);

		if (isnan(place.latitude))
			continue;
		if (!is_in_row(grid, rows, original, columns, place))
			return false;
		found++;
	}
	return found > 0;
}

/* The north may be stored first or last. */
static void find_fold(const ZfGrid *grid, ZfSide *rows, const ZfSide *columns)
{
	uint64_t last = rows->length - 1;

	for (uint64_t away = 1; away <= MIN(FOLD_ROWS, last); away++) {
		if (repeats_row(grid, rows, last, last - away, columns)) {
			rows->high = last;
			return;
		}
		if (repeats_row(grid, rows, 0, away, columns)) {
			rows->low = 1;
			return;
		}
	}
}

/* Either of the last two dimensions may be the one that goes round. */
void zf_grid_find_seams(ZfGrid *grid)
{
	size_t rank = grid->array->rank;
	ZfSide single = { .step = 1, .length = 1, .high = 1 };
	ZfSide *sides[] = { &grid->sides[rank - 1], rank > 1 ? &grid->sides[rank - 2] : &single };

	for (int i = 0; i < 2; i++) {
		find_cycle(grid, sides[i], sides[!i]);
		if (sides[i]->is_cyclic) {
			find_fold(grid, sides[!i], sides[i]);
			return;
		}
	}
}
