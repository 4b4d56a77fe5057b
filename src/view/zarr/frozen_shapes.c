#include "zarrfs/view/zarr/frozen_shapes.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

struct ZfFrozenShapes {
	GMutex lock;
	GHashTable *tiles;
};

ZfFrozenShapes *zf_frozen_shapes_new(void)
{
	ZfFrozenShapes *shapes = g_new(ZfFrozenShapes, 1);

	g_mutex_init(&shapes->lock);
	shapes->tiles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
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
	        g_strdup_printf("%d %zu %zu %u %s/%s", purpose, array->rank, array->window.rank,
	                        array->type.size, folder ? folder : "", array->path);
	size_t size = array->rank * sizeof *tile, origin_size = array->window.rank * sizeof *tile;
	char *pinned = g_hash_table_lookup(shapes->tiles, key); /* the tile, and then the origin */

	if (!pinned) {
		pinned = g_malloc(size + origin_size + 1);
		memcpy(mempcpy(pinned, tile, size), array->window.low, origin_size);
		g_hash_table_insert(shapes->tiles, g_steal_pointer(&key), pinned);
	}
	memcpy(tile, pinned, size);
	return memcmp(pinned + size, array->window.low, origin_size) == 0 ||
	       zf_fail(error, CHANGED,
	               "a refresh has moved the start of the selection, which would mislead a Zarr reader "
	               "from before it; read a netCDF file, or select from a fixed start");
}
