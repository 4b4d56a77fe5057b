#include "zarrfs/array/derived.h"

#include "zarrfs/base/util.h"

cJSON *zf_plain_metadata(ZfType type, size_t rank, const uint64_t *shape, const uint64_t *chunk)
{
	static const char common[] =
	        "{\"fill_value\":0,\"chunk_grid\":{\"name\":\"regular\"},"
	        "\"codecs\":[{\"name\":\"bytes\",\"configuration\":{\"endian\":\"little\"}}]}";
	cJSON *metadata = zf_json_parse(common, strlen(common), NULL);
	cJSON *grid = cJSON_AddObjectToObject(cJSON_GetObjectItem(metadata, "chunk_grid"),
	                                      "configuration");

	cJSON_AddItemToObject(metadata, "data_type", zf_type_to_v3(type));
	cJSON_AddItemToObject(metadata, "shape", zf_json_new_uints(shape, rank));
	cJSON_AddItemToObject(grid, "chunk_shape", zf_json_new_uints(chunk, rank));
	return metadata;
}

ZfArray *zf_derived_new(const ZfArray *like, const char *name, const char *const *dimensions,
                        ZfType type)
{
	ZfNode node = { .format = 3,
		        .metadata = zf_plain_metadata(type, like->rank, like->shape, like->shape) };
	ZfArray *array = zf_array_new(like->path, name, &node, NULL);

	memcpy(array->dimensions, dimensions, like->rank * sizeof *dimensions);
	array->elements = g_malloc(array->chunk_bytes);
	return array;
}

void zf_derived_free(ZfArray *array)
{
	cJSON_Delete((cJSON *)array->node.metadata);
	zf_array_free(array);
}
