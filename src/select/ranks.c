/* A coordinate's values in ascending order, and which of them is nearest to one that is absent. */
#include "zarrfs/select/coordinate.h"

#include <inttypes.h>
#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/suggest.h"
#include "zarrfs/base/util.h"

bool zf_coordinate_check_sorted(const ZfCoordinate *coordinate, GError **error)
{
	g_autofree char *text = zf_coordinate_is_sorted(coordinate)
	                                ? NULL
	                                : zf_coordinate_format(coordinate, coordinate->sorted_to);

	return !text || zf_fail(error, USAGE,
	                        "the coordinate is not sorted, having %s at index %" PRIu64
	                        "; select by index",
	                        text, coordinate->sorted_to);
}

static int compare_indices(const void *a, const void *b, void *coordinate)
{
	ZfLabel one = zf_coordinate_at(coordinate, *(const uint32_t *)a),
	        other = zf_coordinate_at(coordinate, *(const uint32_t *)b);

	return zf_coordinate_compare(coordinate, &one, &other);
}

/* NULL if it is sorted. Sorting waits until it is needed, since a box of stations does without. */
static const GArray *indices_by_rank(ZfCoordinate *coordinate)
{
	if (zf_coordinate_is_sorted(coordinate))
		return NULL;

	ZF_LOCK_SCOPE(&coordinate->lock);

	if (coordinate->by_rank)
		return coordinate->by_rank;
	coordinate->by_rank = g_array_sized_new(false, false, sizeof(uint32_t), coordinate->length);
	for (uint32_t i = 0; i < coordinate->length; i++)
		if (!isnan(zf_coordinate_at(coordinate, i).number))
			g_array_append_val(coordinate->by_rank, i);
	g_array_sort_with_data(coordinate->by_rank, compare_indices, coordinate);
	return coordinate->by_rank;
}

uint64_t zf_coordinate_index_of_rank(ZfCoordinate *coordinate, uint64_t rank)
{
	const GArray *by_rank = indices_by_rank(coordinate);

	if (by_rank)
		return g_array_index(by_rank, uint32_t, rank);
	return coordinate->descends ? coordinate->length - 1 - rank : rank;
}

uint64_t zf_coordinate_count_below(ZfCoordinate *coordinate, const ZfLabel *label, bool including)
{
	const GArray *by_rank = indices_by_rank(coordinate);
	uint64_t low = 0, high = by_rank ? by_rank->len : coordinate->length;

	while (label && low < high) {
		uint64_t middle = (low + high) / 2;
		ZfLabel value = zf_coordinate_at(coordinate,
		                                 zf_coordinate_index_of_rank(coordinate, middle));

		if (zf_coordinate_compare(coordinate, &value, label) < including)
			low = middle + 1;
		else
			high = middle;
	}
	return including ? high : low;
}

static ZfNumber distance(const ZfCoordinate *coordinate, uint64_t index, const ZfLabel *wanted)
{
	ZfLabel value = zf_coordinate_at(coordinate, index);
	ZfNumber difference = zf_coordinate_measure(coordinate, &value) -
	                      zf_coordinate_measure(coordinate, wanted);

	if (isnan(difference))
		return INFINITY;
	return fabsl(zf_coordinate_is_longitude(coordinate) ? remainderl(difference, 360)
	                                                    : difference);
}

bool zf_coordinate_fail_absent(const ZfCoordinate *coordinate, const ZfLabel *wanted,
                               GError **error)
{
	uint64_t best = 0;

	if (coordinate->texts) {
		zf_set_unknown_name(error, "value", wanted->text, coordinate->texts);
		return false;
	}
	for (uint64_t i = 1; i < coordinate->length; i++)
		best = distance(coordinate, i, wanted) < distance(coordinate, best, wanted) ? i
		                                                                            : best;

	g_autofree char *nearest = zf_coordinate_format(coordinate, best),
	                *first = zf_coordinate_format(coordinate, 0),
	                *last = zf_coordinate_format(coordinate, coordinate->length - 1);
	const char *unit = zf_coordinate_is_in_radians(coordinate) ? "degrees"
	                   : coordinate->time.has_dates            ? NULL
	                                                           : coordinate->time.name;

	return zf_fail(
	        error, USAGE,
	        "this selects nothing; the coordinate runs from %s to %s%s%s, and the nearest value is %s",
	        first, last, unit ? " " : "", unit ? unit : "", nearest);
}
