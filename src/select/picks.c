#include "zarrfs/select/picks.h"

#include <math.h>

#include "zarrfs/base/error.h"

#define STRIDE_TOLERANCE 0.01 /* of a cell, since grids are summed up, and cast from floats */

ZfPicks zf_picks_begin(ZfCoordinate *coordinate)
{
	return (ZfPicks){ .coordinate = coordinate,
		          .segments = zf_segments_new(),
		          .shifts = g_array_new(false, false, sizeof(ZfShift)) };
}

void zf_picks_clear(ZfPicks *picks)
{
	g_array_unref(picks->segments);
	g_array_unref(picks->shifts);
}

bool zf_picks_set_stride(ZfPicks *picks, const char *text, GError **error)
{
	const ZfTimeUnits *time = &picks->coordinate->time;
	char *end = NULL;

	picks->has_last = false;
	picks->stride = text ? strtold(text, &end) : 0;
	if (!text)
		return true;

	const ZfTimeUnit *unit = time->unit > 0 ? zf_time_unit_named(end) : NULL;

	if (unit)
		picks->stride = roundl(picks->stride * zf_unit_nanoseconds(unit)) /
		                (time->has_dates ? 1 : time->unit);
	if (picks->coordinate->texts)
		return zf_fail(error, USAGE, "text has no stride; select by index");
	if (!unit && !*end && !time->has_dates &&
	    !zf_coordinate_check_bare(picks->coordinate, picks->stride, error))
		return false;
	return (picks->stride > 0 && picks->stride < 0x1p100L &&
	        (unit || (!*end && !time->has_dates))) ||
	       zf_fail(error, USAGE, "\"%s\" is not a stride such as %s; isel takes every nth step",
	               text, time->unit > 0 ? "6h or 10d" : "2.5");
}

/* The way to the nearer neighbour, or to the next stride. */
static ZfNumber cell_size(const ZfPicks *picks, uint64_t index)
{
	const ZfCoordinate *coordinate = picks->coordinate;
	ZfNumber own = zf_coordinate_at(coordinate, index).number, size = picks->stride;

	if (index > 0)
		size = fminl(size, fabsl(zf_coordinate_at(coordinate, index - 1).number - own));
	if (index + 1 < coordinate->length)
		size = fminl(size, fabsl(zf_coordinate_at(coordinate, index + 1).number - own));
	return size;
}

/* It is measured from the last value that was taken, so that roundings do not add up. */
static bool is_on_stride(const ZfPicks *picks, uint64_t index, const ZfLabel *value)
{
	const ZfCoordinate *coordinate = picks->coordinate;

	if (coordinate->time.has_dates)
		return (value->period.first - picks->last.period.first) %
		               (ZfInstant)picks->stride ==
		       0;

	double precision = zf_coordinate_precision(coordinate);
	ZfNumber magnitude = fabsl(value->number) + fabsl(picks->last.number) +
	                     (zf_coordinate_is_longitude(coordinate) ? 360 : 0);
	ZfNumber tolerance = precision * magnitude +
	                     (precision > 0 ? STRIDE_TOLERANCE * cell_size(picks, index) : 0);

	return fabsl(remainderl(value->number - picks->last.number, picks->stride)) <= tolerance;
}

static bool take_stride(ZfPicks *picks, uint64_t index, double shift)
{
	ZfLabel value = zf_coordinate_at(picks->coordinate, index);

	value.number += shift;
	if (picks->has_last && !is_on_stride(picks, index, &value))
		return false;
	picks->last = value;
	picks->has_last = true;
	return true;
}

void zf_picks_add(ZfPicks *picks, uint64_t index, double shift)
{
	if ((picks->grid && !zf_grid_has_place(picks->grid, index)) ||
	    (picks->stride > 0 && !take_stride(picks, index, shift)))
		return;
	zf_segments_add(picks->segments, index, 1, 1);
	picks->count++;
	if (shift != 0)
		g_array_append_vals(picks->shifts, &(ZfShift){ .index = index, .degrees = shift },
		                    1);
}

void zf_picks_add_range(ZfPicks *picks, uint64_t low, uint64_t high)
{
	for (; (picks->stride > 0 || picks->grid) && low < high; low++)
		zf_picks_add(picks, low, 0);
	zf_segments_add(picks->segments, low, 1, high - low);
	picks->count += high - low;
}
