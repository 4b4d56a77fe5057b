/* Finds what one item of `sel` or `near` names in a coordinate of one dimension. */
#include "zarrfs/select/picks.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/select/longitudes.h"

#define MOST_CELLS_OUTSIDE 2

/* As pandas has it: a day names one step of daily midnights, but a period of anything finer. */
static bool is_exact(const ZfCoordinate *coordinate, ZfPeriod period)
{
	ZfInstant length = period.last - period.first + 1;

	return coordinate->grain % length == 0 && length <= ZF_NANOSECONDS_PER_DAY;
}

/* By rank, and so in a time that does not grow with the coordinate. A NULL bound is open. */
static void pick_between(ZfPicks *picks, const ZfLabel *least, const ZfLabel *most)
{
	ZfCoordinate *coordinate = picks->coordinate;
	uint64_t low = zf_coordinate_count_below(coordinate, least, false),
	         high = MAX(zf_coordinate_count_below(coordinate, most, true), low);
	g_autoptr(GArray) found = g_array_new(false, false, sizeof(uint64_t));

	if (zf_coordinate_is_sorted(coordinate)) {
		uint64_t first = coordinate->descends ? coordinate->length - high : low;

		zf_picks_add_range(picks, first, first + high - low);
		return;
	}
	for (; low < high; low++)
		g_array_append_vals(found,
		                    &(uint64_t){ zf_coordinate_index_of_rank(coordinate, low) }, 1);
	g_array_sort(found, zf_compare_uint64s);
	for (guint i = 0; i < found->len; i++)
		zf_picks_add(picks, g_array_index(found, uint64_t, i), 0);
}

static uint64_t count_equal(ZfCoordinate *coordinate, const ZfLabel *label)
{
	return zf_coordinate_count_below(coordinate, label, true) -
	       zf_coordinate_count_below(coordinate, label, false);
}

/* The label, moved down or up by what rounding may have done to the values. */
static ZfLabel widened(const ZfCoordinate *coordinate, ZfLabel label, int way)
{
	label.number += way * zf_coordinate_slack(coordinate, label.number);
	return label;
}

static bool pick_one(ZfPicks *picks, const char *text, GError **error)
{
	ZfCoordinate *coordinate = picks->coordinate;
	uint64_t before = picks->count;
	ZfLabel wanted;

	if (!zf_coordinate_parse(coordinate, text, &wanted, error))
		return false;

	ZfLabel least = widened(coordinate, wanted, -1), most = widened(coordinate, wanted, 1);

	pick_between(picks, &wanted, &wanted);
	if (picks->count == before && zf_coordinate_is_converted(coordinate))
		pick_between(picks, &least, &most);
	if (picks->count == before && zf_coordinate_is_longitude(coordinate))
		zf_pick_arc(picks, zf_arc_between(coordinate, wanted.number, wanted.number));
	if (picks->count == before)
		return zf_coordinate_fail_absent(coordinate, &wanted, error);

	const ZfSegment *last =
	        &g_array_index(picks->segments, ZfSegment, picks->segments->len - 1);

	picks->is_exact = picks->count == before + 1 && is_exact(coordinate, wanted.period);
	return picks->is_auxiliary || picks->count == before + 1 ||
	       zf_coordinate_is_sorted(coordinate) ||
	       (last->step == 1 && last->count >= picks->count - before) ||
	       zf_fail(error, USAGE, "the coordinate has this in several places; select by index");
}

/* The 1200 of "2020-06-01T0600..1200" and the 0615 of "2020-06-01..0615" read as years. */
static bool is_cut_short(ZfPeriod from, ZfPeriod to)
{
	ZfInstant grain = from.last - from.first + 1;

	return to.last - to.first > 31 * ZF_NANOSECONDS_PER_DAY &&
	       (grain < ZF_NANOSECONDS_PER_DAY ||
	        (grain == ZF_NANOSECONDS_PER_DAY && to.last < from.first));
}

/* Refuses a range whose ends, each read alone, are probably not what was meant. */
static bool check_ends(const ZfCoordinate *coordinate, const ZfLabel *from, const ZfLabel *to,
                       GError **error)
{
	const ZfTimeUnit *unit = from->unit ? from->unit : to->unit;

	if (is_cut_short(from->period, to->period))
		return zf_fail(error, USAGE, "\"%s\" is ambiguous; write both ends in full",
		               to->text);
	return !from->unit == !to->unit || (from->unit ? to : from)->number == 0 ||
	       zf_unit_nanoseconds(unit) == coordinate->time.unit ||
	       zf_fail(error, USAGE, "give both ends a unit, or neither");
}

/* Bytes put "10" before "2", so only texts that are there make sure bounds. */
static bool parse_end(ZfCoordinate *coordinate, const char *text, ZfLabel *end, GError **error)
{
	return !text || (zf_coordinate_parse(coordinate, text, end, error) &&
	                 (!coordinate->texts || count_equal(coordinate, end) > 0 ||
	                  zf_coordinate_fail_absent(coordinate, end, error)));
}

static void filter_between(ZfPicks *picks, const ZfLabel *least, const ZfLabel *most)
{
	const ZfCoordinate *coordinate = picks->coordinate;

	for (uint64_t i = 0; i < coordinate->length; i++) {
		ZfLabel value = zf_coordinate_at(coordinate, i);

		if (!isnan(value.number) &&
		    (!least || zf_coordinate_compare(coordinate, &value, least) >= 0) &&
		    (!most || zf_coordinate_compare(coordinate, &value, most) <= 0))
			zf_picks_add(picks, i, 0);
	}
}

/* A range that makes sense in the axis's own convention is read in that. */
static void pick_longitudes(ZfPicks *picks, ZfNumber from, ZfNumber to)
{
	const ZfCoordinate *coordinate = picks->coordinate;
	ZfArc arc = zf_arc_between(coordinate, from, to);

	if (zf_coordinate_is_sorted(coordinate) && !picks->is_at_stations &&
	    !zf_arc_wraps(coordinate, arc))
		pick_between(picks, &(ZfLabel){ .number = arc.west },
		             &(ZfLabel){ .number = arc.east });
	else
		zf_pick_arc(picks, arc);
}

static bool pick_range(ZfPicks *picks, const ZfItem *item, GError **error)
{
	ZfCoordinate *coordinate = picks->coordinate;
	bool has_both = item->from && item->to,
	     is_arc = has_both && zf_coordinate_is_longitude(coordinate);
	bool needs_order = !is_arc && (!picks->is_auxiliary || coordinate->texts);
	uint64_t before = picks->count;
	ZfLabel ends[2] = { 0 };

	if (!parse_end(coordinate, item->from, &ends[0], error) ||
	    !parse_end(coordinate, item->to, &ends[1], error) ||
	    (needs_order && !zf_coordinate_check_sorted(coordinate, error)) ||
	    (has_both && !check_ends(coordinate, &ends[0], &ends[1], error)))
		return false;

	bool is_reversed = has_both && zf_coordinate_compare(coordinate, &ends[0], &ends[1]) > 0;
	ZfLabel low = widened(coordinate, ends[is_reversed], -1),
	        high = widened(coordinate, ends[!is_reversed], 1);
	const ZfLabel *least = item->from ? &low : NULL, *most = item->to ? &high : NULL;

	if (is_arc)
		pick_longitudes(picks, ends[0].number, ends[1].number);
	else if (zf_coordinate_is_sorted(coordinate))
		pick_between(picks, least, most);
	else
		filter_between(picks, least, most);
	return picks->count > before ||
	       zf_coordinate_fail_absent(coordinate, &ends[is_reversed || !least], error);
}

bool zf_pick_labels(ZfPicks *picks, const ZfItem *item, GError **error)
{
	picks->is_exact = false;
	return zf_picks_set_stride(picks, item->stride, error) &&
	       (item->is_single ? pick_one(picks, item->from, error)
	                        : pick_range(picks, item, error));
}

static ZfNumber measure_at_rank(ZfCoordinate *coordinate, uint64_t rank)
{
	ZfLabel value = zf_coordinate_at(coordinate, zf_coordinate_index_of_rank(coordinate, rank));

	return zf_coordinate_measure(coordinate, &value);
}

/* What takes a longitude among those of the axis, or else beside their nearer end. */
static double shift_toward(ZfNumber wanted, ZfNumber least, ZfNumber most)
{
	double shift = -360 * floor((double)((wanted - least) / 360));

	return wanted + shift - most > least + 360 - (wanted + shift) ? shift - 360 : shift;
}

/* From the value of one rank to that of the next; 0 past either end. */
static ZfNumber step_after(ZfCoordinate *coordinate, uint64_t rank, uint64_t count)
{
	return rank < count - 1
	               ? measure_at_rank(coordinate, rank + 1) - measure_at_rank(coordinate, rank)
	               : 0;
}

/*
 * `above` counts the values below the wanted one. A region across the seam has its outside in the
 * middle, where the longitudes jump from 10 to 350.
 */
static bool is_outside(ZfCoordinate *coordinate, ZfNumber wanted, uint64_t above, uint64_t count)
{
	ZfNumber least = measure_at_rank(coordinate, 0),
	         most = measure_at_rank(coordinate, count - 1);

	if (above == 0)
		return !(least - wanted <= MOST_CELLS_OUTSIDE * step_after(coordinate, 0, count));
	if (above == count)
		return !(wanted - most <=
		         MOST_CELLS_OUTSIDE * step_after(coordinate, count - 2, count));

	ZfNumber cell = fmaxl(least + 360 - most, fmaxl(step_after(coordinate, above - 2, count),
	                                                step_after(coordinate, above, count)));

	return zf_coordinate_is_longitude(coordinate) &&
	       fminl(wanted - measure_at_rank(coordinate, above - 1),
	             measure_at_rank(coordinate, above) - wanted) > MOST_CELLS_OUTSIDE * cell;
}

static bool pick_rank(ZfPicks *picks, uint64_t rank, double shift, GError **error)
{
	ZfCoordinate *coordinate = picks->coordinate;
	uint64_t index = zf_coordinate_index_of_rank(coordinate, rank);
	ZfLabel value = zf_coordinate_at(coordinate, index);
	bool is_on_seam = fmodl(value.number, 180) == 0;
	g_autofree char *text = zf_coordinate_format(coordinate, index);

	if (count_equal(coordinate, &value) > 1)
		return zf_fail(
		        error, USAGE,
		        "the coordinate has the nearest value, %s, more than once; use sel or isel",
		        text);
	zf_picks_add(picks, index, is_on_seam || picks->is_at_stations ? 0 : shift);
	picks->is_exact = true;
	return true;
}

/* Of two that are equally near, the greater, as in pandas. */
bool zf_pick_nearest_to(ZfPicks *picks, ZfLabel label, GError **error)
{
	ZfCoordinate *coordinate = picks->coordinate;
	uint64_t count = zf_coordinate_count_below(coordinate, NULL, true);

	if (count == 0)
		return zf_coordinate_fail_absent(coordinate, &label, error);

	double shift = zf_coordinate_is_longitude(coordinate)
	                       ? shift_toward(label.number, measure_at_rank(coordinate, 0),
	                                      measure_at_rank(coordinate, count - 1))
	                       : 0;
	ZfLabel shifted = { .number = label.number + shift, .period = label.period };
	ZfNumber wanted = zf_coordinate_measure(coordinate, &shifted);
	uint64_t above = zf_coordinate_count_below(coordinate, &shifted, false),
	         rank = MIN(above, count - 1);

	rank -= rank > 0 && wanted - measure_at_rank(coordinate, rank - 1) <
	                            measure_at_rank(coordinate, rank) - wanted;
	if (fabsl(wanted - measure_at_rank(coordinate, rank)) <=
	            zf_coordinate_slack(coordinate, label.number) ||
	    !is_outside(coordinate, wanted, above, count))
		return pick_rank(picks, rank, -shift, error);
	zf_coordinate_fail_absent(coordinate, &label, error);
	g_prefix_error(error, "more than two cells outside the data, ");
	return false;
}

bool zf_pick_nearest(ZfPicks *picks, const ZfItem *item, GError **error)
{
	ZfLabel label;

	if (picks->coordinate->texts)
		return zf_fail(error, USAGE, "text has no nearest value; use sel");
	return zf_coordinate_parse(picks->coordinate, item->from, &label, error) &&
	       zf_pick_nearest_to(picks, label, error);
}
