/* The zarr.json documents. */
#include "zarrfs/zarr/metadata.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/zarr/chunk_shape.h"
#include "zarrfs/zarr/fill.h"

/* A field that is null or an empty list says nothing, as writers have it for the optional ones. */
static bool check_fields(const cJSON *metadata, const char *const *known, GError **error)
{
	static const char *const common[] = { "zarr_format", "node_type", "attributes", NULL };
	const cJSON *field;

	cJSON_ArrayForEach (field, metadata)
		if (!g_strv_contains(common, field->string) &&
		    !g_strv_contains(known, field->string) && !cJSON_IsNull(field) &&
		    !(cJSON_IsArray(field) && !field->child) &&
		    !cJSON_IsFalse(zf_json_get(field, "must_understand")))
			return zf_fail(error, UNSUPPORTED, "extension \"%s\" is not supported",
			               field->string);
	return true;
}

bool zf_check_group_fields(const ZfNode *group, GError **error)
{
	static const char *const known[] = { "consolidated_metadata", NULL };

	return group->format != 3 || check_fields(group->metadata, known, error);
}

static bool check_extensions(const cJSON *metadata, GError **error)
{
	static const char *const known[] = { "shape",           "data_type",
		                             "chunk_grid",      "chunk_key_encoding",
		                             "fill_value",      "codecs",
		                             "dimension_names", NULL };

	if (cJSON_GetArraySize(zf_json_get(metadata, "storage_transformers")) > 0)
		return zf_fail(error, UNSUPPORTED, "storage transformers are not supported");
	return check_fields(metadata, known, error);
}

/* `object` gets the shape of the largest. */
static bool parse_rectilinear(ZfArray *array, const cJSON *settings, uint64_t *object,
                              GError **error)
{
	const cJSON *shapes = zf_json_get(settings, "chunk_shapes");

	if (!zf_is(zf_json_get_string(settings, "kind"), "inline"))
		return zf_fail(error, UNSUPPORTED,
		               "a rectilinear grid must be of the kind \"inline\"");
	if (!cJSON_IsArray(shapes) || (size_t)cJSON_GetArraySize(shapes) != array->rank)
		return zf_fail(error, INVALID,
		               "chunk_shapes does not have an item for each dimension");
	for (size_t d = 0; d < array->rank; d++) {
		array->storage->object_edges[d] = zf_parse_chunk_edges(
		        cJSON_GetArrayItem(shapes, (int)d), array->shape[d], error);
		if (!array->storage->object_edges[d])
			return false;
		object[d] = zf_edges_longest(array->storage->object_edges[d]);
	}
	return true;
}

static bool parse_grid(ZfArray *array, uint64_t *object, GError **error)
{
	const cJSON *grid = zf_json_get(array->node.metadata, "chunk_grid");
	const char *name = zf_extension_name(grid);

	if (zf_is(name, "rectilinear"))
		return parse_rectilinear(array, zf_json_get(grid, "configuration"), object, error);
	if (!zf_is(name, "regular"))
		return zf_fail(error, UNSUPPORTED, "chunk grid \"%s\" is not supported",
		               name ? name : "");
	return zf_parse_chunk_shape(array, zf_json_get(grid, "configuration"), "chunk_shape",
	                            object, error);
}

static bool parse_key_encoding(ZfArray *array, GError **error)
{
	const cJSON *encoding = zf_json_get(array->node.metadata, "chunk_key_encoding");
	const cJSON *stated = zf_json_get(zf_json_get(encoding, "configuration"), "separator");
	const char *name = encoding ? zf_extension_name(encoding) : "default";

	array->storage->key_has_prefix = zf_is(name, "default");

	const char *separator = stated                           ? cJSON_GetStringValue(stated)
	                        : array->storage->key_has_prefix ? "/"
	                                                         : ".";

	if ((!array->storage->key_has_prefix && !zf_is(name, "v2")) ||
	    (!zf_is(separator, "/") && !zf_is(separator, ".")))
		return zf_fail(error, UNSUPPORTED, "this chunk key encoding is not supported");
	array->storage->separator = *separator;
	return true;
}

static bool note_shapes(ZfArray *array, const cJSON *list, const ZfForm *object, GError **error)
{
	for (size_t d = 0; d < array->rank && array->storage->object_edges[d]; d++) {
		const ZfEdges *edges = array->storage->object_edges[d];

		for (size_t i = 0; i < edges->count && array->storage->sharding; i++)
			if (edges->runs[i].length % array->chunk[d])
				return zf_fail(error, INVALID,
				               "the chunks do not divide the shard evenly");
		if (edges->count > 1 && !array->storage->rectilinear)
			array->storage->rectilinear = zf_rectilinear_new(list, object);
	}
	return true;
}

static bool parse_codecs(ZfArray *array, const ZfForm *object, GError **error)
{
	const cJSON *list = zf_json_get(array->node.metadata, "codecs");
	ZfObjectCodecs codecs = { 0 };
	bool ok = zf_object_codecs_parse(list, object, &codecs, error);

	array->storage->codecs = codecs.chain;
	array->storage->sharding = codecs.sharding;
	memcpy(array->chunk, codecs.sharding ? codecs.sharding->chunk : object->shape,
	       sizeof array->chunk);
	return ok && note_shapes(array, list, object, error);
}

/* Some writers turn NaN into null, which v3 does not allow. GDAL means zero by it. */
static void *parse_fill(const ZfArray *array, GError **error)
{
	const cJSON *stated = zf_json_get(array->node.metadata, "fill_value");
	void *fill = zf_fill_parse(stated, array->type, error);

	if (!stated && array->type.kind == ZF_FLOAT && !zf_array_is_axis(array) &&
	    !zf_array_attribute(array, "_CRS"))
		zf_number_store(array->type, NAN, fill);
	return fill;
}

bool zf_array_parse_v3(ZfArray *array, GError **error)
{
	const cJSON *metadata = array->node.metadata;
	ZfForm object = { .rank = array->rank };

	if (!check_extensions(metadata, error) || !parse_grid(array, object.shape, error) ||
	    !parse_key_encoding(array, error) ||
	    !zf_type_parse_v3(zf_json_get(metadata, "data_type"), &array->type, error))
		return false;
	array->type.big_endian = false;
	array->states_fill = true;
	array->fill = parse_fill(array, error);
	object.type = array->type;
	object.fill = array->fill;
	return array->fill && parse_codecs(array, &object, error);
}
