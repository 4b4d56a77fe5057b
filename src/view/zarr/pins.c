#include "zarrfs/view/zarr/pins.h"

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

void zf_pins_apply(ZfPins *pins, const char *folder, ZfPurpose purpose, const ZfArray *array,
                   uint64_t *tile)
{
	ZF_LOCK_SCOPE(&pins->lock);
	g_autofree char *key = g_strdup_printf("%d %zu %u %s/%s", purpose, array->rank,
	                                       array->type.size, folder ? folder : "", array->path);
	const uint64_t *pinned = g_hash_table_lookup(pins->tiles, key);
	size_t size = array->rank * sizeof *tile;

	if (pinned)
		memcpy(tile, pinned, size);
	else
		g_hash_table_insert(pins->tiles, g_steal_pointer(&key), g_memdup2(tile, size));
}
