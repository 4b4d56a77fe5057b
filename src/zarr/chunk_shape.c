#include "zarrfs/zarr/chunk_shape.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

bool zf_parse_chunk_shape(const ZfArray *array, const cJSON *object, const char *key,
                          uint64_t *chunk, GError **error)
{
	size_t rank;

	if (!zf_json_get_shape(object, key, &rank, chunk, error))
		return false;
	if (rank != array->rank)
		return zf_fail(error, INVALID,
		               "the array has rank %zu and its chunks have rank %zu", array->rank,
		               rank);
	for (size_t d = 0; d < rank; d++) {
		if (chunk[d] == 0 && array->shape[d] > 0)
			return zf_fail(error, INVALID, "a chunk has a length of 0");
		chunk[d] = MAX(chunk[d], 1);
	}
	return true;
}

static bool parse_length(const cJSON *node, uint64_t *length)
{
	return zf_json_is_number(node) && zf_json_to_uint(node, length) && *length > 0 &&
	       *length <= INT64_MAX;
}

/* A length, or a length and a count. */
static bool parse_run(const cJSON *item, uint64_t *length, uint64_t *count, GError **error)
{
	*count = 1;
	return parse_length(item, length) ||
	       (cJSON_IsArray(item) && cJSON_GetArraySize(item) == 2 &&
	        parse_length(item->child, length) && parse_length(item->child->next, count)) ||
	       zf_fail(error, INVALID, "chunk_shapes holds something other than lengths above 0");
}

ZfEdges *zf_parse_chunk_edges(const cJSON *item, uint64_t extent, GError **error)
{
	g_autoptr(GArray) runs = g_array_new(false, false, sizeof(ZfCell));
	ZfCell next = { 0 };
	uint64_t length, count;

	if (!cJSON_IsArray(item))
		return parse_run(item, &length, &count, error) ? zf_edges_regular(length) : NULL;
	for (item = item->child; item && next.start < extent; item = item->next) {
		if (!parse_run(item, &length, &count, error))
			return NULL;
		if (length != next.length) {
			next.length = length;
			g_array_append_val(runs, next);
		}
		count = MIN(count, zf_div_up(extent - next.start, length));
		next.index += count;
		next.start += count * length;
	}
	if (next.start < extent)
		return zf_fail_null(error, INVALID,
		                    "the chunks cover %" PRIu64 " of a dimension's %" PRIu64
		                    " elements",
		                    next.start, extent);
	return zf_edges_new(runs);
}
