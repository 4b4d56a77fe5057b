#include "zarrfs/engine/core.h"

#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define MOST_PREFETCHED 4096 /* chunks */

ZfEngine *zf_engine_new(const ZfServices *services, const ZfEngineOptions *options)
{
	ZfEngine *engine = g_new0(ZfEngine, 1);

	engine->services = *services;
	engine->spill = zf_spill_new(options->spill_folder, options->spill_size, services->stats,
	                             services->log);
	engine->cache = zf_cache_new(services->memory, engine->spill, services->stats);
	engine->loader =
	        zf_loader_new(services, engine->cache, engine->spill, options->is_immutable);

	ZfPrefetchRoom room = { zf_memory_limit(services->memory), zf_spill_capacity(engine->spill),
		                services->cores };

	if (!options->no_prefetch)
		engine->prefetcher = zf_prefetcher_new(&room, services->stats, zf_read_prefetch);
	return engine;
}

void zf_engine_free(ZfEngine *engine)
{
	zf_loader_free(engine->loader);
	g_clear_pointer(&engine->prefetcher, zf_prefetcher_free);
	zf_cache_free(engine->cache);
	zf_spill_free(engine->spill);
	g_free(engine);
}

bool zf_engine_forget(ZfEngine *engine, GPtrArray *arrays)
{
	g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);

	ZF_EACH (ZfArray, array, arrays) {
		g_hash_table_add(owners, array);
		g_hash_table_add(owners, array->sharding);
	}
	return zf_loader_forget(engine->loader, owners) && zf_cache_forget(engine->cache, owners);
}

void zf_engine_forget_tilings(ZfEngine *engine, GPtrArray *arrays)
{
	g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);

	ZF_EACH (ZfArray, array, arrays)
		g_hash_table_add(shown, array);
	if (engine->prefetcher)
		zf_prefetcher_forget(engine->prefetcher, shown);
}

static void report(const GError *error, void *context)
{
	g_autoptr(GAsyncQueue) outcome = context;

	g_async_queue_push(outcome, error ? (void *)g_error_copy(error) : outcome);
}

void *zf_engine_read_now(ZfEngine *engine, const ZfArray *array, const ZfEncoding *encoding,
                         GError **error)
{
	ZfTiling tiling = zf_tiling_contiguous(array, encoding, UINT64_MAX);
	g_autofree char *values = g_try_malloc(tiling.tile_bytes);
	g_autoptr(GAsyncQueue) outcome = g_async_queue_new();
	ZfTarget whole = { { &tiling, 0, 0, tiling.tile_bytes }, values };

	if (!values)
		return zf_fail_null(error, FAILED, "out of memory for the values of %s",
		                    array->name);
	zf_engine_read(
	        engine,
	        g_array_append_vals(g_array_new(false, false, sizeof whole), &whole, tiling.count),
	        (ZfReader){ ZF_NO_READER, getuid() }, report, g_async_queue_ref(outcome));

	void *result = g_async_queue_pop(outcome);

	if (result == outcome)
		return g_steal_pointer(&values);
	g_propagate_error(error, result);
	return NULL;
}

ZfLoader *zf_engine_loader(ZfEngine *engine)
{
	return engine->loader;
}

static void *load_values(void *engine, const ZfArray *array, const ZfEncoding *encoding,
                         GError **error)
{
	return zf_engine_read_now(engine, array, encoding, error);
}

static void prefetch_values(void *engine, const ZfArray *array)
{
	zf_engine_prefetch_array(engine, array);
}

ZfValues zf_engine_values(ZfEngine *engine)
{
	return (ZfValues){ .load = load_values, .context = engine, .prefetch = prefetch_values };
}

void zf_engine_prefetch_array(ZfEngine *engine, const ZfArray *array)
{
	const ZfArray *stored = array->stored;
	ZfBox chunks = zf_array_chunks(array), at = chunks;
	uint64_t count = MIN(zf_box_volume(&chunks), MOST_PREFETCHED);

	zf_loader_plug(engine->loader);
	for (; count > 0; count--, zf_box_step(&chunks, at.low))
		zf_loader_prefetch(engine->loader, stored,
		                   zf_ravel(stored->rank, at.low, stored->grid), ZF_DECODE,
		                   getuid());
	zf_loader_unplug(engine->loader);
}
