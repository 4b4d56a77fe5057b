#include "zarrfs/shape/shape.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/zarr/section.h"
#include "zarrfs/zarr/storage.h"

#define MOST_SOURCE_BYTES (256 * ZF_MIB) /* decoded, behind one virtual chunk */
#define MOST_SOURCE_OBJECTS 2048         /* likewise; each is a request */
#define MOST_IN_SECTIONS (16 * ZF_MIB)   /* likewise, where only those are loaded */
#define SERIES_SIZE ZF_MIB
#define LEAST_ALIGNED (16 * ZF_KIB) /* smaller tiles cost readers more than aligning saves */
#define LARGEST_TILE (4 * ZF_GIB - 1)

typedef struct {
	const ZfArray *array;
	size_t element_size, time;
	uint64_t budget;
	uint64_t *tile;
	size_t grid[2], grid_axes;
} Planner;

static bool parse_chunk(const char *item, GHashTable *chunks, GError **error)
{
	const char *equals = strrchr(item, '=');
	g_autofree char *name = g_strstrip(g_strndup(item, equals ? equals - item : 0));
	g_autofree char *value = g_strstrip(g_strdup(equals ? equals + 1 : ""));
	guint64 length = ZF_WHOLE_DIMENSION;

	if (!*name || (!zf_is(value, "-1") &&
	               !g_ascii_string_to_unsigned(value, 10, 1, INT64_MAX, &length, NULL)))
		return zf_fail_quoting(error, "an item", item,
		                       "not DIMENSION=LENGTH, with a length above 0 or -1 for all");

	const uint64_t *earlier = g_hash_table_lookup(chunks, name);

	if (earlier && *earlier != length)
		return zf_fail_quoting(error, "a dimension", name, "given two lengths");
	g_hash_table_insert(chunks, g_steal_pointer(&name), g_memdup2(&length, sizeof length));
	return true;
}

bool zf_parse_chunks(const char *text, GHashTable **chunks, GError **error)
{
	g_autoptr(GPtrArray) items = zf_split_list(text);

	if (!*chunks)
		*chunks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	ZF_EACH (char, item, items)
		if (!parse_chunk(item, *chunks, error))
			return false;
	return g_hash_table_size(*chunks) > 0 || zf_fail(error, USAGE, "no dimension is named");
}

bool zf_parse_ratio(const char *text, double *ratio, GError **error)
{
	g_autofree char *trimmed = g_strstrip(g_strdup(text));
	char *end;

	*ratio = g_ascii_strtod(trimmed, &end);
	return (!*end && *ratio >= 1e-12 && *ratio <= 1e12) ||
	       zf_fail_value(error, text, "not a ratio above 0, such as 8 or 0.5");
}

/* As few pieces as `limit` allows, and then the shortest length that gives that few. */
static uint64_t balanced(uint64_t total, uint64_t limit)
{
	return zf_div_up(total, zf_div_up(total, limit));
}

static uint64_t largest_divisor(uint64_t number, uint64_t limit)
{
	uint64_t best = 1;

	for (uint64_t i = 1; i * i <= number && i <= limit; i++)
		if (number % i == 0)
			best = MAX(best, number / i <= limit ? number / i : i);
	return best;
}

/* A length of at most `limit` that lines up with the source's chunks. */
static uint64_t cut(const ZfArray *array, size_t d, uint64_t limit)
{
	uint64_t extent = MAX(array->shape[d], 1), source = array->chunk[d];

	g_assert(source > 0);
	limit = MAX(limit, 1);
	if (extent <= limit)
		return extent;
	if (source >= extent)
		return balanced(extent, limit);
	if (source <= limit)
		return source * balanced(array->grid[d], limit / source);
	return largest_divisor(source, limit);
}

static uint64_t tile_bytes(const Planner *planner)
{
	uint64_t bytes;

	return zf_product(planner->tile, planner->array->rank, planner->element_size, &bytes)
	               ? bytes
	               : UINT64_MAX;
}

/* The longest that dimension `d` can be within `budget`, with the others as they are. */
static uint64_t room(const Planner *planner, size_t d, uint64_t budget)
{
	const ZfArray *array = planner->array;
	uint64_t sources = MAX(MOST_SOURCE_BYTES, budget) / array->chunk_bytes;

	if (!zf_array_sharding(array))
		sources = MIN(sources, MOST_SOURCE_OBJECTS);
	for (size_t other = 0; other < array->rank; other++)
		if (other != d)
			sources /= zf_div_up(planner->tile[other], array->chunk[other]);
	return MIN(budget / (tile_bytes(planner) / planner->tile[d]),
	           MAX(sources, 1) * array->chunk[d]);
}

static void fit(Planner *planner, size_t d)
{
	uint64_t limit = room(planner, d, planner->budget), length = cut(planner->array, d, limit);

	/* A source length with no useful divisor is not worth lining up with. */
	planner->tile[d] = length < limit / 8 && length < planner->array->shape[d] ? limit : length;
}

static void start_from_source(Planner *planner)
{
	for (size_t d = 0; d < planner->array->rank; d++)
		planner->tile[d] = CLAMP(planner->array->shape[d], 1, planner->array->chunk[d]);
}

static void shape_data(Planner *planner)
{
	const ZfArray *array = planner->array;
	bool holds_a_map = true;

	start_from_source(planner);
	if (tile_bytes(planner) > MAX(ZF_LARGEST_WHOLE_TILE, planner->budget)) {
		if (planner->time != ZF_NO_AXIS)
			fit(planner, planner->time);
		for (size_t d = 0; d < array->rank && tile_bytes(planner) > planner->budget; d++)
			fit(planner, d);
		return;
	}
	planner->budget = MAX(planner->budget, tile_bytes(planner));
	for (size_t d = array->rank; d-- > 0;) {
		if (d != planner->time) {
			fit(planner, d);
			holds_a_map &= planner->tile[d] >= array->shape[d];
		}
	}
	if (planner->time != ZF_NO_AXIS && holds_a_map)
		fit(planner, planner->time);
}

static void shape_maps(Planner *planner)
{
	for (size_t i = 0; i < planner->grid_axes; i++)
		fit(planner, planner->grid[i]);
}

/* Shortens the tile until none straddles the source's chunks, wherever a selection begins. */
static void align(Planner *planner, size_t d)
{
	const ZfArray *array = planner->array;
	uint64_t source = array->chunk[d], length = planner->tile[d];
	uint64_t first = source - array->phase[d];

	if (array->phase[d] == 0 || array->phase[d] == ZF_IRREGULAR || first >= array->shape[d])
		return;
	while (first % length != 0 || source % length != 0)
		length--;
	if (tile_bytes(planner) / planner->tile[d] * length >= LEAST_ALIGNED)
		planner->tile[d] = length;
}

/* Where a point takes little of each chunk, a series can be longer than whole chunks allow. */
static void lengthen_by_sections(Planner *planner)
{
	const ZfArray *array = planner->array;
	const ZfChunkLayout *layout =
	        zf_array_has_own_chunks(array) ? zf_section_layout(array->stored) : NULL;
	uint64_t counts[ZF_MAX_RANK], steps[ZF_MAX_RANK];
	size_t time = planner->time;

	if (!layout)
		return;
	for (size_t axis = 0; axis < layout->rank; axis++) {
		counts[axis] = axis == array->axes[time] ? array->chunk[time] : 1;
		steps[axis] = 1;
	}

	double each = zf_section_share(layout, counts, steps) * (double)array->chunk_bytes;
	uint64_t length = (uint64_t)(MOST_IN_SECTIONS / each) * array->chunk[time];

	if (length > planner->tile[time])
		planner->tile[time] =
		        cut(array, time, MIN(length, planner->budget / planner->element_size));
}

static void shape_series(Planner *planner)
{
	const ZfArray *array = planner->array;
	uint64_t budget = MIN(planner->budget, SERIES_SIZE);

	fit(planner, planner->time);
	lengthen_by_sections(planner);
	for (size_t d = array->rank; d-- > 0;)
		if (d != planner->time)
			planner->tile[d] =
			        cut(array, d, MIN(room(planner, d, budget), array->chunk[d]));
	for (size_t d = 0; d < array->rank; d++)
		if (d != planner->time)
			align(planner, d);
}

/* Lengthens by one whichever of these axes make the tile largest within the budget. */
static void round_up_some(Planner *planner, const size_t *axes, size_t count)
{
	uint64_t rounded_down[ZF_MAX_RANK], best[ZF_MAX_RANK], most = 0;
	size_t size = planner->array->rank * sizeof *best;

	memcpy(rounded_down, planner->tile, size);
	for (unsigned chosen = 0; chosen < 1U << count; chosen++) {
		for (size_t i = 0; i < count; i++)
			planner->tile[axes[i]] = CLAMP(planner->array->shape[axes[i]], 1,
			                               rounded_down[axes[i]] + (chosen >> i & 1));
		if (!most ||
		    (tile_bytes(planner) > most && tile_bytes(planner) <= planner->budget)) {
			most = tile_bytes(planner);
			memcpy(best, planner->tile, size);
		}
	}
	memcpy(planner->tile, best, size);
}

/*
 * Of N chunks, sqrt(N * ratio) lie along time and the rest across a map, as many along each of its
 * sides. An axis too short for its share leaves the excess to the others.
 */
static void shape_by_ratio(Planner *planner, double ratio)
{
	const size_t axes[] = { planner->time, planner->grid[0], planner->grid[1] };
	double lengths[] = { 1, 1, 1 }, counts[3];

	g_assert(planner->grid_axes < G_N_ELEMENTS(axes));
	for (size_t i = 0; i <= planner->grid_axes; i++)
		lengths[i] = (double)MAX(planner->array->shape[axes[i]], 1);

	double points = lengths[1] * lengths[2];
	double each = (double)MAX(planner->budget / planner->element_size, 1);
	double all = MAX(lengths[0] * points / each, 1);

	counts[0] = CLAMP(sqrt(all * ratio), MAX(all / points, 1), MIN(lengths[0], all));

	double in_map = all / counts[0];

	counts[1] = CLAMP(sqrt(in_map), in_map / lengths[2], lengths[1]);
	counts[2] = in_map / counts[1];
	for (size_t i = 0; i <= planner->grid_axes; i++)
		planner->tile[axes[i]] = (uint64_t)MAX(lengths[i] / counts[i], 1);
	round_up_some(planner, axes, planner->grid_axes + 1);
}

/* A dimension that has been renamed since answers to its old name too. */
static void shape_as_told(Planner *planner, GHashTable *chunks)
{
	const ZfArray *array = planner->array;

	start_from_source(planner);
	for (size_t d = 0; d < array->rank; d++) {
		g_autofree char *name = zf_array_dimension(array, d),
		                *stored_name = zf_array_dimension(array->stored, array->axes[d]);
		const uint64_t *length = g_hash_table_lookup(
		        chunks, g_hash_table_contains(chunks, name) ? name : stored_name);

		if (length)
			planner->tile[d] = CLAMP(array->shape[d], 1, *length);
	}
}

bool zf_choose_shape(const ZfArray *array, const ZfRole *role, size_t element_size,
                     ZfPurpose purpose, const ZfShapeOptions *options, uint64_t *tile,
                     GError **error)
{
	Planner planner = { array, element_size, role->time, options->chunk_size, tile };
	bool has_time = role->time != ZF_NO_AXIS;

	planner.grid_axes = zf_find_grid(array, role, planner.grid);
	g_assert(planner.grid_axes <= G_N_ELEMENTS(planner.grid));
	for (size_t d = 0; d < array->rank; d++)
		tile[d] = 1;
	if (role->is_coordinate) {
		planner.budget = ZF_DEFAULT_CHUNK_SIZE;
		shape_data(&planner);
	} else if (purpose == ZF_NATIVE) {
		start_from_source(&planner);
	} else if (purpose == ZF_MAPS && planner.grid_axes > 0) {
		shape_maps(&planner);
	} else if (purpose == ZF_SERIES && has_time) {
		shape_series(&planner);
	} else if (purpose != ZF_MAPS && options->chunks) {
		shape_as_told(&planner, options->chunks);
	} else if (options->ratio > 0 && has_time && planner.grid_axes > 0) {
		shape_by_ratio(&planner, options->ratio);
	} else {
		shape_data(&planner);
	}
	if (tile_bytes(&planner) <= LARGEST_TILE)
		return true;

	g_autofree char *label = zf_array_label(array),
	                *size = zf_format_size(tile_bytes(&planner));

	return zf_fail(error, USAGE, "a chunk of %s would be %s; HDF5's limit is just under 4 GiB",
	               label, size);
}

bool zf_choose_tiling(const ZfArray *array, const ZfRole *role, const ZfEncoding *encoding,
                      ZfPurpose purpose, const ZfShapeOptions *options, ZfTiling *tiling,
                      GError **error)
{
	*tiling = zf_tiling_contiguous(array, encoding, UINT64_MAX);
	if (!array->strings &&
	    !zf_choose_shape(array, role, encoding->to.size, purpose, options, tiling->tile, error))
		return false;
	*tiling = zf_tiling_make(array, encoding, tiling->tile);
	tiling->is_for_scans = purpose == ZF_DATA && !role->is_coordinate;
	tiling->is_for_extracts = purpose == ZF_MAPS || purpose == ZF_NATIVE;
	if (purpose == ZF_SERIES && role->time != ZF_NO_AXIS) /* whose readers go along time */
		tiling->shares_chunks = zf_tiling_cuts_chunks(tiling, role->time);
	return true;
}
