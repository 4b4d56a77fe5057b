#include "zarrfs/zarr/rectilinear.h"

#include "zarrfs/base/util.h"

struct ZfRectilinear {
	const cJSON *list;
	ZfForm largest;

	GMutex lock;
	GHashTable *by_shape;
};

bool zf_object_codecs_parse(const cJSON *list, const ZfForm *object, ZfObjectCodecs *codecs,
                            GError **error)
{
	const cJSON *only = cJSON_GetArraySize(list) == 1 ? list->child : NULL;

	if (zf_is(zf_extension_name(only), "sharding_indexed")) {
		codecs->sharding =
		        zf_sharding_new(zf_json_get(only, "configuration"), object, error);
		return codecs->sharding != NULL;
	}
	codecs->chain =
	        zf_chain_new(3, object->type, object->rank, object->shape, object->fill, error);
	return codecs->chain && zf_chain_add_v3(codecs->chain, list, error);
}

static void free_codecs(void *data)
{
	ZfObjectCodecs *codecs = data;

	g_clear_pointer(&codecs->chain, zf_chain_free);
	g_clear_pointer(&codecs->sharding, zf_sharding_free);
	g_free(codecs);
}

ZfRectilinear *zf_rectilinear_new(const cJSON *list, const ZfForm *largest)
{
	ZfRectilinear *rectilinear = g_new(ZfRectilinear, 1);

	*rectilinear = (ZfRectilinear){
		.list = list,
		.largest = *largest,
		.by_shape = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
		                                  (GDestroyNotify)g_bytes_unref, free_codecs),
	};
	g_mutex_init(&rectilinear->lock);
	return rectilinear;
}

void zf_rectilinear_free(ZfRectilinear *rectilinear)
{
	g_hash_table_destroy(rectilinear->by_shape);
	g_mutex_clear(&rectilinear->lock);
	g_free(rectilinear);
}

const ZfObjectCodecs *zf_rectilinear_codecs(ZfRectilinear *rectilinear, const uint64_t *shape,
                                            GError **error)
{
	ZfForm object = rectilinear->largest;
	g_autoptr(GBytes) key = g_bytes_new(shape, object.rank * sizeof *shape);
	ZF_LOCK_SCOPE(&rectilinear->lock);
	ZfObjectCodecs *codecs = g_hash_table_lookup(rectilinear->by_shape, key);

	if (codecs)
		return codecs;
	codecs = g_new0(ZfObjectCodecs, 1);
	memcpy(object.shape, shape, object.rank * sizeof *shape);
	if (zf_object_codecs_parse(rectilinear->list, &object, codecs, error))
		g_hash_table_insert(rectilinear->by_shape, g_steal_pointer(&key), codecs);
	else
		g_clear_pointer(&codecs, free_codecs);
	return codecs;
}
