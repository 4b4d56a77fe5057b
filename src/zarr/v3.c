/* An array's zarr.json document. */
#include "zarrfs/zarr/array.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/zarr/chunk_shape.h"
#include "zarrfs/zarr/fill.h"

/*
 * An extension is an object, and must be understood unless it
 * says not. Other strays are ignored.
 */
static bool check_extensions(const cJSON *metadata, GError **error)
{
	static const char *const known[] = { "attributes", "chunk_grid", "chunk_key_encoding",
		                             "data_type",  "fill_value", NULL };
	const cJSON *field;

	if (cJSON_GetArraySize(zf_json_get(metadata, "storage_transformers")) > 0)
		return zf_fail(error, UNSUPPORTED, "storage transformers are not supported");
	cJSON_ArrayForEach (field, metadata)
		if (cJSON_IsObject(field) && field->child &&
		    !g_strv_contains(known, field->string) &&
		    !cJSON_IsFalse(zf_json_get(field, "must_understand")))
			return zf_fail(error, UNSUPPORTED, "extension \"%s\" is not supported",
			               field->string);
	return true;
}

static bool parse_grid(const ZfArray *array, uint64_t *object, GError **error)
{
	const cJSON *grid = zf_json_get(array->node.metadata, "chunk_grid");
	const char *name = zf_extension_name(grid);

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

	array->key_has_prefix = zf_is(name, "default");

	const char *separator = stated                  ? cJSON_GetStringValue(stated)
	                        : array->key_has_prefix ? "/"
	                                                : ".";

	if ((!array->key_has_prefix && !zf_is(name, "v2")) ||
	    (!zf_is(separator, "/") && !zf_is(separator, ".")))
		return zf_fail(error, UNSUPPORTED, "this chunk key encoding is not supported");
	array->separator = *separator;
	return true;
}

static bool parse_codecs(ZfArray *array, const ZfForm *object, GError **error)
{
	const cJSON *codecs = zf_json_get(array->node.metadata, "codecs");
	const cJSON *only = cJSON_GetArraySize(codecs) == 1 ? codecs->child : NULL;

	if (zf_is(zf_extension_name(only), "sharding_indexed")) {
		array->sharding =
		        zf_sharding_new(zf_json_get(only, "configuration"), object, error);
		if (array->sharding)
			memcpy(array->chunk, array->sharding->chunk, sizeof array->chunk);
		return array->sharding != NULL;
	}
	memcpy(array->chunk, object->shape, sizeof array->chunk);
	array->codecs = zf_chain_new(3, array->type, array->rank, array->chunk, array->fill, error);
	return array->codecs && zf_chain_add_v3(array->codecs, codecs, error);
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
	array->fill = zf_fill_parse(zf_json_get(metadata, "fill_value"), array->type, error);
	object.type = array->type;
	object.fill = array->fill;
	return array->fill && parse_codecs(array, &object, error);
}
