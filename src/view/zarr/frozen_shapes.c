#include "zarrfs/view/zarr/frozen_shapes.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

struct ZfFrozenShapes {
	GMutex lock;
	GHashTable *tiles;
};

typedef struct {
	uint64_t tile[ZF_MAX_RANK];
	ZfIndices *indices[ZF_MAX_RANK]; /* the longest so far */
} Frozen;

static void free_frozen(void *data)
{
	Frozen *frozen = data;

	for (size_t axis = 0; axis < ZF_MAX_RANK; axis++)
		g_clear_pointer(&frozen->indices[axis], zf_indices_unref);
	g_free(frozen);
}

ZfFrozenShapes *zf_frozen_shapes_new(void)
{
	ZfFrozenShapes *shapes = g_new(ZfFrozenShapes, 1);

	g_mutex_init(&shapes->lock);
	shapes->tiles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_frozen);
	return shapes;
}

void zf_frozen_shapes_free(ZfFrozenShapes *shapes)
{
	g_hash_table_destroy(shapes->tiles);
	g_mutex_clear(&shapes->lock);
	g_free(shapes);
}

bool zf_frozen_shapes_apply(ZfFrozenShapes *shapes, const char *folder, ZfPurpose purpose,
                            const ZfArray *array, uint64_t *tile, GError **error)
{
	ZF_LOCK_SCOPE(&shapes->lock);
	g_autofree char *key =
	        g_strdup_printf("%d %zu %zu %u %s/%s/%s", purpose, array->rank, array->stored->rank,
	                        array->type.size, folder ? folder : "", array->path, array->name);
	Frozen *frozen = g_hash_table_lookup(shapes->tiles, key);

	if (!frozen) {
		frozen = g_new0(Frozen, 1);
		memcpy(frozen->tile, tile, array->rank * sizeof *tile);
		g_hash_table_insert(shapes->tiles, g_steal_pointer(&key), frozen);
	}
	memcpy(tile, frozen->tile, array->rank * sizeof *tile);
	for (size_t axis = 0; axis < array->stored->rank; axis++) {
		ZfIndices **before = &frozen->indices[axis], *now = array->indices[axis];

		if (*before && !zf_indices_agree(*before, now))
			return zf_fail(
			        error, CHANGED,
			        "a refresh has moved the start of the selection, which would mislead a Zarr reader "
			        "from before it; read a netCDF file, or select from a fixed start");
		if (!*before || (*before)->length < now->length) {
			g_clear_pointer(before, zf_indices_unref);
			*before = zf_indices_ref(now);
		}
	}
	return true;
}
