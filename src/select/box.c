/* The rows and columns of a curvilinear grid that hold a box of latitudes and longitudes. */
#include "zarrfs/select/grid.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/select/longitudes.h"

/* What is asked of the latitude or of the longitude. */
typedef struct {
	const ZfCoordinate *coordinate; /* NULL if nothing is */
	ZfArc ends;
	bool goes_round;
} Range;

static bool parse_range(const ZfCoordinate *coordinate, const ZfTerm *term, Range *range,
                        GError **error)
{
	*range = (Range){ .coordinate = term ? coordinate : NULL };
	if (!term)
		return true;

	const ZfItem *item = zf_term_first(term);
	ZfLabel from = { .number = -INFINITY }, to = { .number = INFINITY };

	if (term->items->len > 1 || item->is_single || item->stride)
		return zf_fail(error, USAGE,
		               "on a curvilinear grid, %s takes one range; near finds one cell",
		               term->name);
	if ((item->from && !zf_coordinate_parse(coordinate, item->from, &from, error)) ||
	    (item->to && !zf_coordinate_parse(coordinate, item->to, &to, error)))
		return false;

	ZfNumber least = MIN(from.number, to.number), most = MAX(from.number, to.number);

	range->goes_round = zf_coordinate_is_longitude(coordinate) && isfinite(most - least);
	range->ends = range->goes_round
	                      ? zf_arc_between(coordinate, from.number, to.number)
	                      : (ZfArc){ .west = least - zf_coordinate_slack(coordinate, least),
		                         .east = most + zf_coordinate_slack(coordinate, most) };
	return true;
}

static bool holds(const Range *range, uint64_t cell)
{
	if (!range->coordinate)
		return true;

	ZfNumber number = zf_coordinate_at(range->coordinate, cell).number;

	return range->goes_round ? !isnan(zf_arc_shift(range->ends, number))
	                         : number >= range->ends.west && number <= range->ends.east;
}

/* Which of the ascending indices comes after the widest gap, or 0 if that lies around the seam. */
static guint find_start(const ZfSide *side, const GArray *indices)
{
	const uint64_t *all = (const uint64_t *)indices->data;
	uint64_t widest = all[0] + (side->high - side->low) - all[indices->len - 1];
	guint start = 0;

	for (guint i = 1; side->is_cyclic && i < indices->len; i++) {
		start = all[i] - all[i - 1] > widest ? i : start;
		widest = MAX(widest, all[i] - all[i - 1]);
	}
	return start;
}

/*
 * From the first index that is hit to the last, across the seam if that is shorter. A box across a
 * fold hits two groups of columns, and what lies between is left out if it is more than both.
 */
static ZfIndices *positions_along(const ZfSide *side, const bool *is_hit)
{
	g_autoptr(GArray) hits = g_array_new(false, false, sizeof(uint64_t)),
	                  segments = zf_segments_new();
	uint64_t period = side->high - side->low;

	for (uint64_t index = side->low; index < side->high; index++)
		if (is_hit[index])
			g_array_append_val(hits, index);

	const uint64_t *all = (const uint64_t *)hits->data;

	for (guint i = 0, start = find_start(side, hits); i < hits->len; i++) {
		uint64_t index = all[(start + i) % hits->len],
		         next = all[(start + i + 1) % hits->len];
		uint64_t gap = i + 1 < hits->len ? (next + period - index) % period - 1 : 0;

		for (uint64_t n = 0; n <= (gap > hits->len ? 0 : gap); n++)
			zf_segments_add(segments, side->low + (index - side->low + n) % period, 1,
			                1);
	}
	return zf_indices_new(segments);
}

bool zf_find_box(const ZfGrid *grid, const ZfTerm *latitude, const ZfTerm *longitude,
                 ZfIndices **positions, GError **error)
{
	g_autoptr(GPtrArray) hits = g_ptr_array_new_with_free_func(g_free);
	size_t rank = grid->array->rank;
	bool is_found = false;
	Range north, east;

	if (!parse_range(grid->latitudes, latitude, &north, error) ||
	    !parse_range(grid->longitudes, longitude, &east, error))
		return false;
	for (size_t d = 0; d < rank; d++)
		g_ptr_array_add(hits, g_new0(bool, grid->sides[d].length));
	for (uint64_t cell = 0, size = zf_array_size(grid->array); cell < size; cell++) {
		if (!holds(&north, cell) || !holds(&east, cell) || !zf_grid_has_place(grid, cell))
			continue;
		for (size_t d = 0; d < rank; d++)
			((bool *)hits->pdata[d])[zf_side_index(&grid->sides[d], cell)] = true;
		is_found = true;
	}
	for (size_t d = 0; is_found && d < rank; d++)
		positions[d] = positions_along(&grid->sides[d], hits->pdata[d]);
	return is_found || zf_fail(error, USAGE, "this selects nothing; no cell lies in the box");
}
