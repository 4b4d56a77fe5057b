#include "zarrfs/zarr/ramp.h"

#include "zarrfs/base/util.h"

#define LONGEST_CHUNK ZF_MIB

static cJSON *describe(const char *name, uint64_t length)
{
	static const char common[] =
	        "{\"fill_value\":0,\"chunk_grid\":{\"name\":\"regular\"},"
	        "\"codecs\":[{\"name\":\"bytes\",\"configuration\":{\"endian\":\"little\"}}]}";
	cJSON *metadata = zf_json_parse(common, strlen(common), NULL);
	cJSON *grid = cJSON_AddObjectToObject(cJSON_GetObjectItem(metadata, "chunk_grid"),
	                                      "configuration");
	size_t rank = length > 0;

	cJSON_AddStringToObject(metadata, "data_type", rank ? "float64" : "int32");
	cJSON_AddItemToObject(metadata, "shape", zf_json_new_uints(&length, rank));
	cJSON_AddItemToObject(grid, "chunk_shape",
	                      zf_json_new_uints(&(uint64_t){ MIN(length, LONGEST_CHUNK) }, rank));
	cJSON_AddItemToObject(metadata, "dimension_names",
	                      cJSON_CreateStringArray(&name, (int)rank));
	return metadata;
}

ZfArray *zf_ramp_new(ZfCatalog *catalog, const ZfGroup *group, const char *name, uint64_t length,
                     double start, double step)
{
	g_autofree char *path = g_strconcat(group->path, name, "/", NULL);
	cJSON *metadata = describe(name, length);
	ZfArray *array =
	        zf_array_new(path, name, &(ZfNode){ .format = 3, .metadata = metadata }, NULL);

	g_ptr_array_add(catalog->documents, metadata);
	if (array)
		array->ramp = (ZfRamp){ .is_computed = true, .start = start, .step = step };
	return array;
}

void zf_ramp_write(const ZfArray *array, const ZfBox *box, char *out)
{
	uint64_t first = array->rank ? box->low[0] : 0;

	for (uint64_t i = 0, count = zf_box_volume(box); i < count; i++)
		zf_number_store(array->type,
		                array->ramp.start + (double)(first + i) * array->ramp.step,
		                out + i * array->type.size);
}
