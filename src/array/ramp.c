#include "zarrfs/array/ramp.h"

#include "zarrfs/array/derived.h"
#include "zarrfs/base/util.h"

#define LONGEST_CHUNK ZF_MIB

static cJSON *describe(const char *name, uint64_t length)
{
	size_t rank = length > 0;
	cJSON *metadata = zf_plain_metadata(rank ? ZF_TYPE(FLOAT, 8) : ZF_TYPE(INT, 4), rank,
	                                    &length, &(uint64_t){ MIN(length, LONGEST_CHUNK) });

	cJSON_AddItemToObject(metadata, "dimension_names",
	                      cJSON_CreateStringArray(&name, (int)rank));
	return metadata;
}

ZfArray *zf_ramp_new(ZfHierarchy *hierarchy, const ZfGroup *group, const char *name,
                     uint64_t length, double start, double step)
{
	g_autofree char *path = g_strconcat(group->path, name, "/", NULL);
	cJSON *metadata = describe(name, length);
	ZfArray *array =
	        zf_array_new(path, name, &(ZfNode){ .format = 3, .metadata = metadata }, NULL);

	g_ptr_array_add(hierarchy->documents, metadata);
	if (array)
		array->ramp = (ZfRamp){ .is_computed = true, .start = start, .step = step };
	return array;
}

void zf_ramp_write(const ZfArray *array, ZfSegment indices, char *out)
{
	for (uint64_t i = 0; i < indices.count; i++)
		zf_number_store(array->type,
		                array->ramp.start + (double)(indices.start + i * indices.step) *
		                                            array->ramp.step,
		                out + i * array->type.size);
}
