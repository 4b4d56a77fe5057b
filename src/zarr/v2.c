/* A .zarray document. Its memory order and byte order become codecs, as they are in v3. */
#include "zarrfs/zarr/metadata.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/zarr/chunk_shape.h"
#include "zarrfs/zarr/fill.h"

static bool add_implied(ZfChain *chain, const char *codec, const char *key, const char *value,
                        GError **error)
{
	g_autoptr(cJSON) settings = cJSON_CreateObject();

	cJSON_AddStringToObject(settings, key, value);
	return zf_chain_add(chain, codec, settings, error);
}

static bool add_stated(ZfChain *chain, const cJSON *codec, GError **error)
{
	return !codec || zf_chain_add(chain, zf_json_get_string(codec, "id"), codec, error);
}

static bool parse_codecs(ZfArray *array, bool big_endian, GError **error)
{
	const cJSON *metadata = array->node.metadata, *filter;
	const cJSON *filters = zf_json_get(metadata, "filters"),
	            *order = zf_json_get(metadata, "order");

	if ((filters && !cJSON_IsArray(filters)) || (order && !cJSON_IsString(order)))
		return zf_fail(error, INVALID,
		               "\"filters\" must be a list, and \"order\" a letter");

	ZfChain *chain =
	        zf_chain_new(2, array->type, array->rank, array->chunk, array->fill, error);

	array->storage->codecs = chain;
	if (!chain ||
	    !add_implied(chain, "transpose", "order", order ? order->valuestring : "C", error) ||
	    !add_implied(chain, "bytes", "endian", big_endian ? "big" : "little", error))
		return false;
	cJSON_ArrayForEach (filter, filters)
		if (!add_stated(chain, filter, error))
			return false;
	return add_stated(chain, zf_json_get(metadata, "compressor"), error) &&
	       zf_chain_finish(chain, error);
}

static bool parse_separator(ZfArray *array, GError **error)
{
	const cJSON *stated = zf_json_get(array->node.metadata, "dimension_separator");
	const char *separator = stated ? cJSON_GetStringValue(stated) : ".";

	if (!zf_is(separator, ".") && !zf_is(separator, "/"))
		return zf_fail(error, INVALID, "dimension_separator is neither \".\" nor \"/\"");
	array->storage->separator = *separator;
	array->storage->separator_is_assumed = !stated && array->rank > 1;
	return true;
}

bool zf_array_parse_v2(ZfArray *array, GError **error)
{
	const cJSON *metadata = array->node.metadata, *fill = zf_json_get(metadata, "fill_value");

	if (!zf_type_parse(zf_json_get_string(metadata, "dtype"), &array->type, error) ||
	    !zf_parse_chunk_shape(array, metadata, "chunks", array->chunk, error) ||
	    !parse_separator(array, error))
		return false;

	bool big_endian = array->type.big_endian;

	array->type.big_endian = false;
	array->states_fill = fill != NULL;
	array->fill = zf_fill_parse(fill ? fill : zf_json_get(metadata, ZF_UNSTATED_FILL),
	                            array->type, error);
	return array->fill && parse_codecs(array, big_endian, error);
}
