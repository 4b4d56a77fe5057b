#include "zarrfs/select/longitudes.h"

#include <math.h>

#include "zarrfs/array/in_memory.h"
#include "zarrfs/array/member.h"
#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define TURN 360

typedef struct {
	uint64_t index;
	double shift;
	ZfNumber shown;
} Cell;

static ZfNumber tolerance_of(const ZfCoordinate *longitudes)
{
	return TURN * zf_coordinate_precision(longitudes);
}

static ZfNumber slack_at(const ZfCoordinate *longitudes, ZfNumber end)
{
	return MAX(tolerance_of(longitudes), zf_coordinate_slack(longitudes, end));
}

/* Ends that are one place under two names, as in 360..0, mean the whole way round. */
ZfArc zf_arc_between(const ZfCoordinate *longitudes, ZfNumber from, ZfNumber to)
{
	ZfNumber turns = from > to ? floorl((from - to) / TURN) + 1 : 0;

	return (ZfArc){ .west = from - slack_at(longitudes, from),
		        .east = to + TURN * turns + slack_at(longitudes, to),
		        .is_as_written = from <= to };
}

double zf_arc_shift(ZfArc arc, ZfNumber longitude)
{
	double shift = TURN * ceil((double)((arc.west - longitude) / TURN));

	return isfinite(shift) && longitude + shift <= arc.east ? shift : NAN;
}

/* A closed grid has the place at its seam twice, and so loses nothing to 300..360. */
bool zf_arc_wraps(const ZfCoordinate *longitudes, ZfArc arc)
{
	ZfNumber first = zf_coordinate_at(longitudes, 0).number,
	         last = zf_coordinate_at(longitudes, longitudes->length - 1).number;
	ZfNumber least = MIN(first, last) - tolerance_of(longitudes),
	         most = MAX(first, last) + tolerance_of(longitudes);

	for (uint64_t i = 0; arc.is_as_written && i < longitudes->length; i++) {
		ZfNumber number = zf_coordinate_at(longitudes, i).number;
		ZfNumber turned = number + zf_arc_shift(arc, number);

		if ((number < arc.west || number > arc.east) && (turned < least || turned > most))
			return true;
	}
	return !arc.is_as_written;
}

/* Of two cells in one place, as at both ends of a closed grid, the less shifted comes first. */
static int compare_cells(const void *a, const void *b)
{
	const Cell *one = a, *other = b;

	return ZF_ORDER(one->shown, other->shown) ?: ZF_ORDER(fabs(one->shift), fabs(other->shift));
}

static void sort_without_repeats(GArray *cells, ZfNumber tolerance)
{
	Cell *all = (Cell *)cells->data;
	guint kept = 0;

	g_array_sort(cells, compare_cells);
	for (guint i = 0; i < cells->len; i++)
		if (kept == 0 || all[i].shift == all[kept - 1].shift ||
		    all[i].shown - all[kept - 1].shown > tolerance)
			all[kept++] = all[i];
	g_array_set_size(cells, kept);
}

/* Labels that start within -180..180 end within it, or within 0..360, if any labels can. */
static double shift_into_convention(const GArray *cells)
{
	return -TURN * floor((double)(g_array_index(cells, Cell, 0).shown + TURN / 2.0) / TURN);
}

void zf_pick_arc(ZfPicks *picks, ZfArc arc)
{
	const ZfCoordinate *longitudes = picks->coordinate;
	g_autoptr(GArray) cells = g_array_new(false, false, sizeof(Cell));
	bool descends = zf_coordinate_is_sorted(longitudes) && longitudes->descends;

	for (uint64_t i = 0; i < longitudes->length; i++) {
		ZfNumber number = zf_coordinate_at(longitudes, i).number;
		Cell cell = { .index = i, .shift = zf_arc_shift(arc, number) };

		cell.shown = number + cell.shift;
		if (!isnan(cell.shift) && picks->is_at_stations)
			zf_picks_add(picks, i, 0);
		else if (!isnan(cell.shift))
			g_array_append_val(cells, cell);
	}
	sort_without_repeats(cells, tolerance_of(longitudes));

	double shift = arc.is_as_written || cells->len == 0 ? 0 : shift_into_convention(cells);

	for (guint i = 0; i < cells->len; i++) {
		const Cell *cell = &g_array_index(cells, Cell, descends ? cells->len - 1 - i : i);

		zf_picks_add(picks, cell->index, cell->shift + shift);
	}
}

bool zf_check_shifts(const ZfPicks *picks, GError **error)
{
	g_autofree double *degrees = g_new0(double, picks->coordinate->length);
	g_autofree guint *counts = g_new0(guint, picks->coordinate->length);
	bool agree = true;

	for (guint i = 0; i < picks->shifts->len; i++) {
		const ZfShift *shift = &g_array_index(picks->shifts, ZfShift, i);

		agree &= counts[shift->index]++ == 0 || degrees[shift->index] == shift->degrees;
		degrees[shift->index] = shift->degrees;
	}
	for (guint i = 0; i < picks->segments->len; i++) {
		ZfSegment segment = g_array_index(picks->segments, ZfSegment, i);

		for (; segment.count-- > 0; segment.start += segment.step)
			agree &= degrees[segment.start] == 0 || counts[segment.start]-- > 0;
	}
	return agree || zf_fail(error, USAGE, "this names one cell by two longitudes");
}

/* Bounds are often stored within one turn, as 355 and 5 around 0. */
static ZfNumber beside(ZfNumber bound, ZfNumber centre, ZfNumber turn)
{
	ZfNumber away = bound - centre;

	return fabsl(away) > turn / 2 ? bound - turn * roundl(away / turn) : bound;
}

ZfArray *zf_shift_longitudes(const ZfUse *use, const ZfPicks *picks, const ZfArray *centres,
                             const ZfValues *values, GError **error)
{
	const ZfArray *part = use->array;
	g_autoptr(ZfArray) stored = zf_part_new_whole(part);
	g_autoptr(ZfCoordinate) whole =
	        zf_coordinate_load(stored, &(ZfInterpretation){ 0 }, values, error);

	if (!whole)
		return NULL;

	bool is_single = zf_type_equal(part->type, ZF_TYPE(FLOAT, 4)) && !zf_is_packed(part);
	ZfType type = ZF_TYPE(FLOAT, is_single ? 4 : 8);
	char *elements = g_malloc(whole->length * type.size);
	g_autofree char *middles = centres ? zf_array_compute(centres) : NULL;
	size_t axis = part->axes[use->d];
	ZfNumber turn = zf_coordinate_is_in_radians(picks->coordinate) ? 2 * G_PI : TURN;
	g_autofree double *turns = g_new0(double, stored->shape[axis]);
	uint64_t at[ZF_MAX_RANK];

	for (guint i = 0; i < picks->shifts->len; i++) {
		const ZfShift *shift = &g_array_index(picks->shifts, ZfShift, i);

		turns[zf_indices_at(part->indices[axis], shift->index)] = shift->degrees / TURN;
	}
	for (uint64_t i = 0; i < whole->length; i++) {
		zf_unravel(stored->rank, i, stored->shape, at);

		ZfNumber shifted = zf_coordinate_at(whole, i).number + turn * turns[at[axis]];

		if (centres)
			shifted = beside(shifted,
			                 zf_number_load(centres->type,
			                                middles + at[axis] * centres->type.size),
			                 turn);
		zf_number_store(type, shifted, elements + i * type.size);
	}
	return zf_derived_new(stored, stored->name, stored->dimensions, type, elements);
}
