#include "zarrfs/zarr/metadata.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

const cJSON *zf_node_annotation(const ZfNode *node, const char *name)
{
	/* cJSON's plain lookup ignores case, as NCZarr does. */
	const cJSON *found = cJSON_GetObjectItem(node->attributes, name);

	return found ? found : cJSON_GetObjectItem(node->metadata, name);
}

static bool take_names(ZfArray *array, const cJSON *names)
{
	bool any = false;

	if (!cJSON_IsArray(names) || (size_t)cJSON_GetArraySize(names) != array->rank)
		return false;
	for (size_t d = 0; d < array->rank; d++) {
		const char *name = cJSON_GetStringValue(cJSON_GetArrayItem(names, (int)d));

		array->dimensions[d] = name && *name ? name : NULL;
		any |= array->dimensions[d] != NULL;
	}
	return any;
}

static void find_dimensions(ZfArray *array)
{
	const cJSON *nczarr = zf_node_annotation(&array->node, "_nczarr_array");

	if (!take_names(array, zf_json_get(array->node.metadata, "dimension_names")) &&
	    !take_names(array, zf_array_attribute(array, "_ARRAY_DIMENSIONS")) &&
	    (take_names(array, zf_json_get(nczarr, "dimension_references")) ||
	     take_names(array, zf_json_get(nczarr, "dimrefs"))))
		for (size_t d = 0; d < array->rank; d++) /* paths, such as "/group/lat" */
			if (array->dimensions[d] && strrchr(array->dimensions[d], '/'))
				array->dimensions[d] = strrchr(array->dimensions[d], '/') + 1;

	array->is_padded_scalar =
	        array->rank == 1 && array->shape[0] == 1 &&
	        (zf_is(array->dimensions[0], "_scalar_") || zf_json_get(nczarr, "scalar") ||
	         zf_is(zf_json_get_string(nczarr, "storage"), "scalar"));
}

static bool check_format(const ZfNode *node, GError **error)
{
	int64_t stated = node->format;

	zf_json_to_int(zf_json_get(node->metadata, "zarr_format"), &stated);
	return stated == node->format ||
	       zf_fail(error, UNSUPPORTED, "zarr_format is %" PRId64 " where %d is expected",
	               stated, node->format);
}

/* LINDI leaves a large array in its HDF5 file, and writes no chunks for it. */
static bool check_has_chunks(const ZfNode *node, GError **error)
{
	return !zf_json_get(node->attributes, "_EXTERNAL_ARRAY_LINK") ||
	       zf_fail(error, UNSUPPORTED,
	               "its values are kept in another file (_EXTERNAL_ARRAY_LINK)");
}

ZfArray *zf_array_parse(const char *path, const char *name, const ZfNode *node, GError **error)
{
	ZfArray like = { .name = (char *)name, .path = (char *)path, .node = *node };

	if (!check_format(node, error) || !check_has_chunks(node, error) ||
	    !zf_json_get_shape(node->metadata, "shape", &like.rank, like.shape, error))
		return NULL;
	find_dimensions(&like);
	like.storage = g_new0(ZfStorage, 1);
	if ((node->format == 2 ? zf_array_parse_v2 : zf_array_parse_v3)(&like, error))
		return zf_array_with_storage(&like, like.storage, error);
	zf_storage_free(like.storage);
	g_free(like.fill);
	return NULL;
}
