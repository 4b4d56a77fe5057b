#include "zarrfs/tree/view_cache.h"

#include "zarrfs/base/budget.h"
#include "zarrfs/base/util.h"
#include "zarrfs/tree/inode.h"

#define KEPT_FOR (10 * G_TIME_SPAN_SECOND)
#define ALWAYS_KEPT 4 /* a Zarr view is idle between any two of its files */

struct ZfViewCache {
	ZfServices services;
	ZfEngine *engine;

	GMutex dropping; /* held until a view is freed, so that its view directory outlasts it */

	GMutex lock;
	GHashTable *views;
	GQueue idle; /* of those made on demand, oldest first */
	uint64_t idle_footprint;
};

ZfViewCache *zf_view_cache_new(const ZfServices *services, ZfEngine *engine)
{
	ZfViewCache *cache = g_new(ZfViewCache, 1);

	*cache = (ZfViewCache){ *services, engine, .views = g_hash_table_new(NULL, NULL) };
	g_mutex_init(&cache->dropping);
	g_mutex_init(&cache->lock);
	return cache;
}

static void free_cached(ZfViewCache *cache, ZfCachedView *cached)
{
	cached->view->kind->free(cached->view);
	zf_subset_free(cached->subset);
	zf_memory_hold(cache->services.memory, -(ssize_t)cached->footprint);
	g_free(cached);
}

void zf_view_cache_free(ZfViewCache *cache)
{
	g_autoptr(GList) all = g_hash_table_get_values(cache->views);

	for (GList *link = all; link; link = link->next)
		free_cached(cache, link->data);
	g_hash_table_destroy(cache->views);
	g_mutex_clear(&cache->dropping);
	g_mutex_clear(&cache->lock);
	g_free(cache);
}

static void use_locked(ZfViewCache *cache, ZfCachedView *cached)
{
	if (cached->users++ == 0 && cached->is_on_demand) {
		g_queue_unlink(&cache->idle, &cached->link);
		cache->idle_footprint -= cached->footprint;
	}
}

ZfCachedView *zf_view_cache_borrow(ZfViewCache *cache, uint64_t inode)
{
	ZF_LOCK_SCOPE(&cache->lock);
	ZfCachedView *cached = g_hash_table_lookup(cache->views, GSIZE_TO_POINTER(inode));

	if (cached)
		use_locked(cache, cached);
	return cached;
}

/* An estimate: attributes are in the model and in the metadata, and each array has its tables. */
static size_t footprint_of(const ZfCachedView *cached)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(cached->subset->dataset);

	return 3 * cached->view->kind->survey(cached->view, NULL) + 4 * ZF_KIB * arrays->len;
}

static void take_out_locked(ZfViewCache *cache, ZfCachedView *cached, GPtrArray *dropped)
{
	use_locked(cache, cached);
	g_hash_table_remove(cache->views, GSIZE_TO_POINTER(cached->inode));
	g_ptr_array_add(dropped, cached);
}

static bool is_due_locked(const ZfViewCache *cache, const ZfCachedView *oldest)
{
	return oldest->returned_at < g_get_monotonic_time() - KEPT_FOR ||
	       (cache->idle.length > ALWAYS_KEPT &&
	        cache->idle_footprint >
	                zf_share_of(zf_memory_limit(cache->services.memory), ZF_IDLE_VIEWS));
}

void zf_view_cache_sweep(ZfViewCache *cache, GHashTable *dirs)
{
	ZF_LOCK_SCOPE(&cache->dropping);
	g_autoptr(GPtrArray) dropped = g_ptr_array_new();
	ZfCachedView *oldest;

	g_mutex_lock(&cache->lock);

	g_autoptr(GList) all =
	        dirs && g_hash_table_size(dirs) ? g_hash_table_get_values(cache->views) : NULL;

	for (GList *link = all; link; link = link->next)
		if (g_hash_table_contains(dirs, GSIZE_TO_POINTER(zf_inode_dir(
		                                        ((ZfCachedView *)link->data)->inode))))
			take_out_locked(cache, link->data, dropped);
	while ((oldest = g_queue_peek_head(&cache->idle)) && is_due_locked(cache, oldest))
		take_out_locked(cache, oldest, dropped);
	zf_stats_set(cache->services.stats, ZF_VIEWS, g_hash_table_size(cache->views));
	g_mutex_unlock(&cache->lock);

	ZF_EACH (ZfCachedView, cached, dropped) {
		g_autoptr(GPtrArray) arrays = zf_dataset_arrays(cached->subset->dataset);

		zf_engine_forget_tilings(cache->engine, arrays);
		free_cached(cache, cached);
	}
}

ZfCachedView *zf_view_cache_add(ZfViewCache *cache, const ZfCachedView *cached)
{
	ZfCachedView *added = g_memdup2(cached, sizeof *cached);

	added->footprint = footprint_of(cached);
	added->users = 1;
	added->link.data = added;
	zf_memory_hold(cache->services.memory, (ssize_t)added->footprint);
	zf_memory_note_freed(cache->services.memory, added->footprint); /* in building it */
	g_mutex_lock(&cache->lock);

	ZfCachedView *twin = g_hash_table_lookup(cache->views, GSIZE_TO_POINTER(cached->inode));

	if (twin)
		use_locked(cache, twin);
	else
		g_hash_table_insert(cache->views, GSIZE_TO_POINTER(cached->inode), added);
	g_mutex_unlock(&cache->lock);
	if (twin)
		free_cached(cache, added);
	zf_view_cache_sweep(cache, NULL);
	return twin ? twin : added;
}

void zf_view_cache_return(ZfViewCache *cache, ZfCachedView *cached)
{
	ZF_LOCK_SCOPE(&cache->lock);

	if (--cached->users == 0 && cached->is_on_demand) {
		cached->returned_at = g_get_monotonic_time();
		g_queue_push_tail_link(&cache->idle, &cached->link);
		cache->idle_footprint += cached->footprint;
	}
}
