#include "zarrfs/zarr/metadata.h"

#include <inttypes.h>
#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/zarr/fill.h"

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

static bool parse_chunk_shape(const ZfArray *array, const cJSON *object, const char *key,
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

/* The memory order and the byte order become codecs, as they are in v3. */
static bool parse_v2_codecs(ZfArray *array, bool big_endian, GError **error)
{
	const cJSON *metadata = array->node.metadata, *filter;
	const cJSON *filters = zf_json_get(metadata, "filters"),
	            *order = zf_json_get(metadata, "order");

	if ((filters && !cJSON_IsArray(filters)) || (order && !cJSON_IsString(order)))
		return zf_fail(error, INVALID,
		               "\"filters\" must be a list, and \"order\" a letter");

	ZfChain *chain =
	        zf_chain_new(2, array->type, array->rank, array->chunk, array->fill, error);

	array->storage->codecs.chain = chain;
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

static bool parse_v2(ZfArray *array, GError **error)
{
	const cJSON *metadata = array->node.metadata, *fill = zf_json_get(metadata, "fill_value");

	if (!zf_type_parse(zf_json_get_string(metadata, "dtype"), &array->type, error) ||
	    !parse_chunk_shape(array, metadata, "chunks", array->chunk, error) ||
	    !parse_separator(array, error))
		return false;

	bool big_endian = array->type.big_endian;

	array->type.big_endian = false;
	array->states_fill = fill != NULL;
	array->fill = zf_fill_parse(fill ? fill : zf_json_get(metadata, ZF_UNSTATED_FILL),
	                            array->type, error);
	return array->fill && parse_v2_codecs(array, big_endian, error);
}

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

/* An item of a rectilinear grid's chunk_shapes, for a dimension of this length. */
static ZfEdges *parse_chunk_edges(const cJSON *item, uint64_t extent, GError **error)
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
		array->storage->object_edges[d] = parse_chunk_edges(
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
	return parse_chunk_shape(array, zf_json_get(grid, "configuration"), "chunk_shape", object,
	                         error);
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

static bool parse_v3_codecs(ZfArray *array, const uint64_t *object, GError **error)
{
	const cJSON *list = zf_json_get(array->node.metadata, "codecs");
	ZfStorage *storage = array->storage;

	if (!zf_object_codecs_parse(list, array, object, &storage->codecs, error))
		return false;

	const ZfSharding *sharding = storage->codecs.sharding;

	memcpy(array->chunk, sharding ? sharding->chunk : object, sizeof array->chunk);
	for (size_t d = 0; d < array->rank && storage->object_edges[d]; d++) {
		const ZfEdges *edges = storage->object_edges[d];

		for (size_t i = 0; i < edges->count && sharding; i++)
			if (edges->runs[i].length % array->chunk[d])
				return zf_fail(error, INVALID,
				               "the chunks do not divide the shard evenly");
		if (edges->count > 1)
			storage->rectilinear = list;
	}
	return true;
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

static bool parse_v3(ZfArray *array, GError **error)
{
	const cJSON *metadata = array->node.metadata;
	uint64_t object[ZF_MAX_RANK] = { 0 };

	if (!check_extensions(metadata, error) || !parse_grid(array, object, error) ||
	    !parse_key_encoding(array, error) ||
	    !zf_type_parse_v3(zf_json_get(metadata, "data_type"), &array->type, error))
		return false;
	array->type.big_endian = false;
	array->states_fill = true;
	array->fill = parse_fill(array, error);
	return array->fill && parse_v3_codecs(array, object, error);
}

static bool check_supported(const ZfNode *node, GError **error)
{
	int64_t stated = node->format;

	zf_json_to_int(zf_json_get(node->metadata, "zarr_format"), &stated);
	if (stated != node->format)
		return zf_fail(error, UNSUPPORTED,
		               "zarr_format is %" PRId64 " where %d is expected", stated,
		               node->format);
	/* LINDI leaves a large array in its HDF5 file, and writes no chunks for it. */
	return !zf_json_get(node->attributes, "_EXTERNAL_ARRAY_LINK") ||
	       zf_fail(error, UNSUPPORTED,
	               "its values are kept in another file (_EXTERNAL_ARRAY_LINK)");
}

ZfArray *zf_array_parse(const char *path, const char *name, const ZfNode *node, GError **error)
{
	ZfArray like = { .name = (char *)name, .path = (char *)path, .node = *node };

	if (!check_supported(node, error) ||
	    !zf_json_get_shape(node->metadata, "shape", &like.rank, like.shape, error))
		return NULL;
	find_dimensions(&like);
	like.storage = g_new0(ZfStorage, 1);
	if ((node->format == 2 ? parse_v2 : parse_v3)(&like, error))
		return zf_array_with_storage(&like, like.storage, error);
	zf_storage_free(like.storage);
	g_free(like.fill);
	return NULL;
}
