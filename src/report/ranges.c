/* What each coordinate runs through, as a selection would write it. */
#include "zarrfs/report/writers.h"

#include <math.h>

#include "zarrfs/array/part.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/georeference.h"

#define MOST_BYTES (32 * ZF_MIB)
#define MOST_CHUNKS 256
#define UNEVENNESS 0.01 /* of a step */

static ZfNumber measure_at(const ZfCoordinate *coordinate, uint64_t index)
{
	ZfLabel label = zf_coordinate_at(coordinate, index);

	return zf_coordinate_measure(coordinate, &label);
}

static char *format_duration(ZfNumber nanoseconds)
{
	static const struct {
		const char *symbol;
		int seconds;
	} units[] = { { "d", 86400 }, { "h", 3600 }, { "min", 60 }, { "s", 1 } };
	ZfNumber seconds = nanoseconds / ZF_NANOSECONDS_PER_SECOND;
	size_t i = 0;

	while (i + 1 < G_N_ELEMENTS(units) && fmodl(seconds, units[i].seconds) != 0)
		i++;
	return g_strdup_printf("%.6Lg%s", seconds / units[i].seconds, units[i].symbol);
}

static char *format_step(const ZfCoordinate *coordinate, ZfNumber step)
{
	if (coordinate->time.unit > 0)
		return format_duration(coordinate->time.has_dates ? step
		                                                  : step * coordinate->time.unit);
	return g_strdup_printf("%.6Lg", step);
}

static char *describe_step(const ZfCoordinate *coordinate)
{
	ZfNumber least = INFINITY, most = -INFINITY;

	for (uint64_t i = 1; i < coordinate->length; i++) {
		ZfNumber step = measure_at(coordinate, i) - measure_at(coordinate, i - 1);

		least = MIN(least, step);
		most = MAX(most, step);
	}

	g_autofree char *from = format_step(coordinate, least), *to = format_step(coordinate, most);

	if (most - least > (coordinate->time.has_dates ? 0 : UNEVENNESS * fabsl(most)))
		return g_strconcat(from, " to ", to, NULL);
	return format_step(coordinate, (measure_at(coordinate, coordinate->length - 1) -
	                                measure_at(coordinate, 0)) /
	                                       (coordinate->length - 1));
}

static void add_value(cJSON *json, const char *key, const ZfCoordinate *coordinate, uint64_t index)
{
	g_autofree char *text = zf_coordinate_format(coordinate, index),
	                *valid = g_utf8_make_valid(text, -1);

	cJSON_AddStringToObject(json, key, valid);
}

/* What has no order runs from its least value to its greatest. */
static void add_ends(cJSON *json, const ZfCoordinate *coordinate)
{
	uint64_t first = 0, last = coordinate->length - 1;
	bool has_order =
	        coordinate->texts || (coordinate->rank < 2 && zf_coordinate_is_sorted(coordinate));
	ZfNumber least = INFINITY, most = -INFINITY;

	for (uint64_t i = 0; !has_order && i < coordinate->length; i++) {
		ZfNumber own = measure_at(coordinate, i);

		first = own < least ? i : first;
		last = own > most ? i : last;
		least = fminl(least, own);
		most = fmaxl(most, own);
	}
	add_value(json, "from", coordinate, first);
	add_value(json, "to", coordinate, last);
}

/* Of an axis in very many chunks, only the two ends are downloaded. */
void zf_add_range(cJSON *json, const ZfArray *array, const ZfSearch *search)
{
	bool is_small = zf_array_is_within(array, MOST_BYTES, MOST_CHUNKS);
	g_autoptr(ZfArray) part = zf_part_new(array);

	if ((!is_small && !zf_array_is_axis(array)) || zf_array_size(array) == 0 ||
	    zf_is_grid_mapping(array))
		return;
	if (!is_small) {
		g_autoptr(GArray) ends = zf_segments_new();

		zf_segments_add(ends, 0, 1, 1);
		zf_segments_add(ends, array->shape[0] - 1, 1, 1);

		g_autoptr(ZfIndices) positions = zf_indices_new(ends),
		                     indices = zf_indices_pick(array->indices[array->axes[0]],
		                                               positions);

		zf_part_cut_tied(part, 0, positions);
		zf_part_set_indices(part, 0, indices, false);
	}

	g_autoptr(ZfCoordinate) coordinate = zf_search_load(search, is_small ? array : part, NULL);

	if (!coordinate)
		return;
	add_ends(json, coordinate);
	if (is_small && coordinate->rank == 1 && coordinate->length > 1 && !coordinate->texts &&
	    zf_coordinate_is_sorted(coordinate)) {
		g_autofree char *step = describe_step(coordinate);

		cJSON_AddStringToObject(json, "step", step);
	}
}
