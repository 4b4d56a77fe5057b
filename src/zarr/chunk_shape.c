#include "zarrfs/zarr/chunk_shape.h"

#include "zarrfs/base/error.h"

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
