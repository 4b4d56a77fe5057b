#include "zarrfs/view/zarr/pins.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

struct ZfPins {
	GMutex lock;
	GHashTable *tiles;
};

ZfPins *zf_pins_new(void)
{
	ZfPins *pins = g_new(ZfPins, 1);

	g_mutex_init(&pins->lock);
	pins->tiles = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	return pins;
}

void zf_pins_free(ZfPins *pins)
{
	g_hash_table_destroy(pins->tiles);
	g_mutex_clear(&pins->lock);
	g_free(pins);
}

bool zf_pins_apply(ZfPins *pins, const char *folder, ZfPurpose purpose, const ZfArray *array,
                   uint64_t *tile, GError **error)
{
	ZF_LOCK_SCOPE(&pins->lock);
	g_autofree char *key =
	        g_strdup_printf("%d %zu %zu %u %s/%s", purpose, array->rank, array->window.rank,
	                        array->type.size, folder ? folder : "", array->path);
	size_t size = array->rank * sizeof *tile, origin_size = array->window.rank * sizeof *tile;
	char *pinned = g_hash_table_lookup(pins->tiles, key); /* the tile, and then the origin */

	if (!pinned) {
		pinned = g_malloc(size + origin_size + 1);
		memcpy(mempcpy(pinned, tile, size), array->window.low, origin_size);
		g_hash_table_insert(pins->tiles, g_steal_pointer(&key), pinned);
	}
	memcpy(tile, pinned, size);
	return memcmp(pinned + size, array->window.low, origin_size) == 0 ||
	       zf_fail(error, CHANGED,
	               "a refresh has moved the start of the selection, which would mislead a Zarr reader "
	               "from before it; read a netCDF file, or select from a fixed start");
}
