#include "zarrfs/array/array.h"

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

static void cut_dimension(ZfArray *array, size_t d)
{
	const ZfSharding *sharding = array->sharding;

	if (!array->object_edges[d])
		array->object_edges[d] =
		        zf_edges_regular(array->chunk[d] * (sharding ? sharding->grid[d] : 1));
	array->edges[d] = sharding ? zf_edges_regular(array->chunk[d]) : array->object_edges[d];
	array->grid[d] = zf_edges_count(array->edges[d], array->shape[d]);
	array->phase[d] = array->edges[d]->count > 1 ? ZF_IRREGULAR : 0;
}

bool zf_array_measure(ZfArray *array, GError **error)
{
	uint64_t padded[ZF_MAX_RANK], bytes;

	for (size_t d = 0; d < array->rank; d++) {
		cut_dimension(array, d);

		ZfCell last = zf_edges_at(array->object_edges[d], MAX(array->shape[d], 1) - 1);

		padded[d] = last.start + last.length;
		array->axes[d] = d;
		array->indices[d] = zf_indices_range(0, array->shape[d]);
	}
	array->stored = array;
	zf_product(array->chunk, array->rank, array->type.size, &array->chunk_bytes);
	return zf_product(padded, array->rank, array->type.size, &bytes) ||
	       zf_fail(error, UNSUPPORTED, "the array is past the limit of 8 EiB");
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

ZfArray *zf_array_new(const char *path, const char *name, const ZfNode *node, GError **error)
{
	g_autoptr(ZfArray) array = g_new0(ZfArray, 1);

	array->path = g_strdup(path);
	array->name = g_strdup(name);
	array->node = *node;
	if (!check_format(node, error) || !check_has_chunks(node, error) ||
	    !zf_json_get_shape(node->metadata, "shape", &array->rank, array->shape, error))
		return NULL;
	find_dimensions(array);
	if (!(node->format == 2 ? zf_array_parse_v2 : zf_array_parse_v3)(array, error) ||
	    !zf_array_measure(array, error))
		return NULL;
	return g_steal_pointer(&array);
}

void zf_array_free(ZfArray *array)
{
	g_clear_pointer(&array->codecs, zf_chain_free);
	g_clear_pointer(&array->sharding, zf_sharding_free);
	g_clear_pointer(&array->rectilinear, zf_rectilinear_free);
	for (size_t d = 0; d < ZF_MAX_RANK; d++) {
		g_clear_pointer(&array->indices[d], zf_indices_unref);
		if (array->edges[d] != array->object_edges[d])
			g_free(array->edges[d]);
		g_free(array->object_edges[d]);
	}
	g_free(array->join);
	g_free(array->locator);
	g_free(array->elements);
	g_free(array->strings);
	g_free(array->fill);
	g_free(array->name);
	g_free(array->path);
	g_free(array);
}

uint64_t zf_array_size(const ZfArray *array)
{
	uint64_t size;

	zf_product(array->shape, array->rank, 1, &size);
	return size;
}

const ZfChain *zf_array_codecs(const ZfArray *array)
{
	return array->sharding ? array->sharding->chunk_codecs : array->codecs;
}

const cJSON *zf_array_attribute(const ZfArray *array, const char *name)
{
	return zf_json_get(array->node.attributes, name);
}

const char *zf_array_text(const ZfArray *array, const char *attribute)
{
	return zf_json_get_string(array->node.attributes, attribute);
}

ZfText zf_array_string(const ZfArray *array, uint64_t number)
{
	const ZfArray *stored = array->stored;
	uint64_t shown[ZF_MAX_RANK], at[ZF_MAX_RANK] = { 0 };

	zf_unravel(array->rank, number, array->shape, shown);
	for (size_t d = 0; d < array->rank; d++)
		at[array->axes[d]] = shown[d];
	for (size_t axis = 0; axis < stored->rank; axis++)
		at[axis] = zf_indices_at(array->indices[axis], at[axis]);
	return array->strings[zf_ravel(stored->rank, at, stored->shape)];
}

uint64_t zf_array_stored_length(const ZfArray *array, size_t d)
{
	return array->stored->shape[array->axes[d]];
}

bool zf_array_is_axis(const ZfArray *array)
{
	return array->rank == 1 && zf_is(array->dimensions[0], array->name);
}

char *zf_array_dimension(const ZfArray *array, size_t d)
{
	size_t twins = 0;

	if (array->dimensions[d])
		return g_strdup(array->dimensions[d]);
	d = array->axes[d];
	array = array->stored;
	for (size_t earlier = 0; earlier < d; earlier++)
		twins += !array->dimensions[earlier] && array->shape[earlier] == array->shape[d];
	return twins ? g_strdup_printf("dim_%" PRIu64 "_%zu", array->shape[d], twins + 1)
	             : g_strdup_printf("dim_%" PRIu64, array->shape[d]);
}

char *zf_array_label(const ZfArray *array)
{
	g_autofree char *stored = g_strndup(array->path, MAX(strlen(array->path), 1) - 1);
	const char *slash = strrchr(stored, '/');

	return g_strdup_printf("%.*s%s", slash ? (int)(slash + 1 - stored) : 0, stored,
	                       array->name);
}

void zf_array_object_index(const ZfArray *array, uint64_t object, uint64_t *index)
{
	uint64_t grid[ZF_MAX_RANK];

	for (size_t d = 0; d < array->rank; d++)
		grid[d] = zf_edges_count(array->object_edges[d], array->shape[d]);
	zf_unravel(array->rank, object, grid, index);
}

bool zf_array_object_codecs(const ZfArray *array, uint64_t object, ZfObjectCodecs *codecs,
                            GError **error)
{
	uint64_t shape[ZF_MAX_RANK];

	*codecs = (ZfObjectCodecs){ .chain = array->codecs, .sharding = array->sharding };
	if (!array->rectilinear)
		return true;
	zf_array_object_index(array, object, shape);
	for (size_t d = 0; d < array->rank; d++)
		shape[d] = zf_edges_nth(array->object_edges[d], shape[d]).length;

	const ZfObjectCodecs *own = zf_rectilinear_codecs(array->rectilinear, shape, error);

	if (own)
		*codecs = *own;
	return own != NULL;
}

void zf_array_find_shard(const ZfArray *array, uint64_t chunk, uint64_t *shard, uint64_t *entry)
{
	uint64_t index[ZF_MAX_RANK];

	zf_unravel(array->rank, chunk, array->grid, index);
	*shard = *entry = 0;
	for (size_t d = 0; d < array->rank; d++) {
		const ZfEdges *edges = array->object_edges[d];
		uint64_t length = array->chunk[d];
		ZfCell cell = zf_edges_at(edges, index[d] * length);

		*shard = *shard * zf_edges_count(edges, array->shape[d]) + cell.index;
		*entry = *entry * (cell.length / length) + index[d] - cell.start / length;
	}
}

char *zf_array_edge(const ZfArray *array, uint64_t object)
{
	uint64_t index[ZF_MAX_RANK];
	GString *edge = g_string_new(NULL);

	zf_array_object_index(array, object, index);
	for (size_t d = 0; d < array->rank; d++) {
		ZfCell cell = zf_edges_nth(array->object_edges[d], index[d]);

		if (array->shape[d] - cell.start < cell.length)
			g_string_append_printf(edge, "%zu:%" PRIu64 ";", d, array->shape[d]);
	}
	return g_string_free(edge, false);
}

char *zf_array_key(const ZfArray *array, uint64_t object, char separator)
{
	uint64_t index[ZF_MAX_RANK];
	GString *key = g_string_new(array->path);

	zf_array_object_index(array, object, index);
	if (array->key_has_prefix || array->rank == 0)
		g_string_append_c(key, array->key_has_prefix ? 'c' : '0');
	for (size_t d = 0; d < array->rank; d++) {
		if (d > 0 || array->key_has_prefix)
			g_string_append_c(key, separator);
		g_string_append_printf(key, "%" PRIu64, index[d]);
	}
	return g_string_free(key, false);
}
