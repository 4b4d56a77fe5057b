#include "zarrfs/zarr/storage.h"

#include <inttypes.h>

#include "zarrfs/array/stored.h"
#include "zarrfs/base/util.h"

bool zf_object_codecs_parse(const cJSON *list, const ZfArray *array, const uint64_t *shape,
                            ZfObjectCodecs *codecs, GError **error)
{
	const cJSON *only = cJSON_GetArraySize(list) == 1 ? list->child : NULL;
	ZfForm object = { .type = array->type, .rank = array->rank, .fill = array->fill };

	memcpy(object.shape, shape, array->rank * sizeof *shape);
	if (zf_is(zf_extension_name(only), "sharding_indexed")) {
		codecs->sharding =
		        zf_sharding_new(zf_json_get(only, "configuration"), &object, error);
		return codecs->sharding != NULL;
	}
	codecs->chain = zf_chain_new(3, array->type, array->rank, shape, array->fill, error);
	return codecs->chain && zf_chain_add_v3(codecs->chain, list, error);
}

static void clear_codecs(void *data)
{
	ZfObjectCodecs *codecs = data;

	g_clear_pointer(&codecs->chain, zf_chain_free);
	g_clear_pointer(&codecs->sharding, zf_sharding_free);
}

static void free_codecs(void *codecs)
{
	clear_codecs(codecs);
	g_free(codecs);
}

void zf_storage_free(ZfStorage *storage)
{
	clear_codecs(&storage->codecs);
	g_clear_pointer(&storage->codecs_by_shape, g_hash_table_destroy);
	g_mutex_clear(&storage->lock);
	for (size_t d = 0; d < ZF_MAX_RANK; d++)
		g_free(storage->object_edges[d]);
	g_free(storage);
}

ZfArray *zf_array_with_storage(const ZfArray *like, ZfStorage *storage, GError **error)
{
	const ZfSharding *sharding = storage->codecs.sharding;
	ZfArray cut = *like;

	g_mutex_init(&storage->lock);
	if (storage->rectilinear)
		storage->codecs_by_shape = g_hash_table_new_full(
		        g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, free_codecs);
	for (size_t d = 0; d < like->rank; d++) {
		if (!storage->object_edges[d])
			storage->object_edges[d] = zf_edges_regular(
			        like->chunk[d] * (sharding ? sharding->grid[d] : 1));
		cut.edges[d] = sharding ? NULL : storage->object_edges[d];
	}

	ZfArray *array = zf_stored_new(&cut, storage, (GDestroyNotify)zf_storage_free, error);

	if (array && !zf_array_check_size(array, storage->object_edges, error))
		g_clear_pointer(&array, zf_array_free);
	return array;
}

const ZfChain *zf_array_codecs(const ZfArray *array)
{
	const ZfObjectCodecs *codecs = &array->storage->codecs;

	return codecs->sharding ? codecs->sharding->chunk_codecs : codecs->chain;
}

void zf_array_object_index(const ZfArray *array, uint64_t object, uint64_t *index)
{
	uint64_t grid[ZF_MAX_RANK];

	for (size_t d = 0; d < array->rank; d++)
		grid[d] = zf_edges_count(array->storage->object_edges[d], array->shape[d]);
	zf_unravel(array->rank, object, grid, index);
}

bool zf_array_object_codecs(const ZfArray *array, uint64_t object, ZfObjectCodecs *codecs,
                            GError **error)
{
	ZfStorage *storage = array->storage;
	uint64_t shape[ZF_MAX_RANK];

	*codecs = storage->codecs;
	if (!storage->rectilinear)
		return true;
	zf_array_object_index(array, object, shape);
	for (size_t d = 0; d < array->rank; d++)
		shape[d] = zf_edges_nth(storage->object_edges[d], shape[d]).length;

	g_autoptr(GBytes) key = g_bytes_new(shape, array->rank * sizeof *shape);
	ZF_LOCK_SCOPE(&storage->lock);
	ZfObjectCodecs *own = g_hash_table_lookup(storage->codecs_by_shape, key);

	if (!own) {
		own = g_new0(ZfObjectCodecs, 1);
		if (!zf_object_codecs_parse(storage->rectilinear, array, shape, own, error)) {
			free_codecs(own);
			return false;
		}
		g_hash_table_insert(storage->codecs_by_shape, g_steal_pointer(&key), own);
	}
	*codecs = *own;
	return true;
}

void zf_array_find_shard(const ZfArray *array, uint64_t chunk, uint64_t *shard, uint64_t *entry)
{
	uint64_t index[ZF_MAX_RANK];

	zf_unravel(array->rank, chunk, array->grid, index);
	*shard = *entry = 0;
	for (size_t d = 0; d < array->rank; d++) {
		const ZfEdges *edges = array->storage->object_edges[d];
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
		ZfCell cell = zf_edges_nth(array->storage->object_edges[d], index[d]);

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
	if (array->storage->key_has_prefix || array->rank == 0)
		g_string_append_c(key, array->storage->key_has_prefix ? 'c' : '0');
	for (size_t d = 0; d < array->rank; d++) {
		if (d > 0 || array->storage->key_has_prefix)
			g_string_append_c(key, separator);
		g_string_append_printf(key, "%" PRIu64, index[d]);
	}
	return g_string_free(key, false);
}
