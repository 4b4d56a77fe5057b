#include "zarrfs/select/places/box.h"

#include <math.h>

#include "zarrfs/base/error.h"

static bool parse_range(const ZfCoordinate *coordinate, const ZfTerm *term, ZfPlaceRange *range,
                        GError **error)
{
	*range = (ZfPlaceRange){ .is_given = term != NULL };
	if (!term)
		return true;

	const ZfItem *item = zf_term_first(term);
	ZfLabel from = { .number = -INFINITY }, to = { .number = INFINITY };

	if (term->items->len > 1 || item->is_single || item->stride)
		return zf_fail(
		        error, USAGE,
		        "on a curvilinear or projected grid, %s takes one range; near finds one cell",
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

bool zf_place_box_parse(ZfPlaceBox *box, const ZfCoordinate *latitudes, const ZfTerm *latitude,
                        const ZfCoordinate *longitudes, const ZfTerm *longitude, GError **error)
{
	ZfCoordinate north = { .type = ZF_TYPE(FLOAT, 8),
		               .packing.scale = 1,
		               .interpretation.angle.axis = 'Y' },
	             east = north;

	east.interpretation.angle.axis = 'X';
	return parse_range(latitudes ?: &north, latitude, &box->north, error) &&
	       parse_range(longitudes ?: &east, longitude, &box->east, error);
}

static bool holds(const ZfPlaceRange *range, double number)
{
	if (!range->is_given)
		return true;
	return range->goes_round ? !isnan(zf_arc_shift(range->ends, number))
	                         : number >= range->ends.west && number <= range->ends.east;
}

bool zf_place_box_holds(const ZfPlaceBox *box, ZfPlace place)
{
	return !isnan(place.latitude + place.longitude) && holds(&box->north, place.latitude) &&
	       holds(&box->east, place.longitude);
}

static ZfPlaceRange widened(ZfPlaceRange range, double by)
{
	range.ends.west -= by;
	range.ends.east += by;
	return range;
}

/* An open range of longitudes also ends at the seam. */
ZfHolding zf_place_box_holding(const ZfPlaceBox *box, ZfPlace centre, double radius)
{
	double across = zf_longitudes_within(centre, radius);
	ZfPlaceBox outer = { widened(box->north, radius), widened(box->east, across) },
	           inner = { widened(box->north, -radius), widened(box->east, -across) };

	if (box->east.is_given && !box->east.goes_round && fabs(centre.longitude) + across >= 180)
		return ZF_HOLDS_SOME;
	return !zf_place_box_holds(&outer, centre)  ? ZF_HOLDS_NONE
	       : zf_place_box_holds(&inner, centre) ? ZF_HOLDS_ALL
	                                            : ZF_HOLDS_SOME;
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
ZfIndices *zf_positions_of_hits(const ZfSide *side, const bool *is_hit)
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

bool zf_grid_find_box(const ZfGrid *grid, const ZfPlaceBox *box, ZfIndices **positions,
                      GError **error)
{
	g_autoptr(GPtrArray) hits = g_ptr_array_new_with_free_func(g_free);
	size_t rank = grid->array->rank;
	bool is_found = false;

	for (size_t d = 0; d < rank; d++)
		g_ptr_array_add(hits, g_new0(bool, grid->sides[d].length));
	for (uint64_t cell = 0, size = zf_array_size(grid->array); cell < size; cell++) {
		if (!zf_place_box_holds(box, zf_grid_place(grid, cell)) ||
		    !zf_grid_has_place(grid, cell))
			continue;
		for (size_t d = 0; d < rank; d++)
			((bool *)hits->pdata[d])[zf_side_index(&grid->sides[d], cell)] = true;
		is_found = true;
	}
	for (size_t d = 0; is_found && d < rank; d++)
		positions[d] = zf_positions_of_hits(&grid->sides[d], hits->pdata[d]);
	return is_found || zf_fail(error, USAGE, ZF_EMPTY_BOX);
}
