#include "zarrfs/tree/shelf.h"

#include "zarrfs/base/util.h"
#include "zarrfs/tree/inode.h"

#define KEPT_FOR (10 * G_TIME_SPAN_SECOND)
#define IDLE_SHARE 8  /* of the memory */
#define ALWAYS_KEPT 4 /* a Zarr view is idle between any two of its files */

struct ZfShelf {
	ZfServices services;
	ZfEngine *engine;

	GMutex dropping; /* held until a view is freed, so that its place outlasts it */

	GMutex lock;
	GHashTable *views;
	GQueue idle; /* of those made on demand, oldest first */
	uint64_t idle_footprint;
};

ZfShelf *zf_shelf_new(const ZfServices *services, ZfEngine *engine)
{
	ZfShelf *shelf = g_new(ZfShelf, 1);

	*shelf = (ZfShelf){ *services, engine, .views = g_hash_table_new(NULL, NULL) };
	g_mutex_init(&shelf->dropping);
	g_mutex_init(&shelf->lock);
	return shelf;
}

static void free_built(ZfShelf *shelf, ZfBuilt *built)
{
	built->view->kind->free(built->view);
	zf_source_free(built->source);
	zf_memory_refund(shelf->services.memory, built->footprint);
	g_free(built);
}

void zf_shelf_free(ZfShelf *shelf)
{
	g_autoptr(GList) all = g_hash_table_get_values(shelf->views);

	for (GList *link = all; link; link = link->next)
		free_built(shelf, link->data);
	g_hash_table_destroy(shelf->views);
	g_mutex_clear(&shelf->dropping);
	g_mutex_clear(&shelf->lock);
	g_free(shelf);
}

static void use_locked(ZfShelf *shelf, ZfBuilt *built)
{
	if (built->users++ == 0 && built->is_on_demand) {
		g_queue_unlink(&shelf->idle, &built->link);
		shelf->idle_footprint -= built->footprint;
	}
}

ZfBuilt *zf_shelf_borrow(ZfShelf *shelf, uint64_t inode)
{
	ZF_LOCK_SCOPE(&shelf->lock);
	ZfBuilt *built = g_hash_table_lookup(shelf->views, GSIZE_TO_POINTER(inode));

	if (built)
		use_locked(shelf, built);
	return built;
}

/*
 * An estimate: the attributes are in the model and in the
 * metadata, and each array has its tables.
 */
static size_t footprint_of(const ZfBuilt *built)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(built->source->dataset);

	return 3 * built->view->kind->survey(built->view, NULL) + 4 * ZF_KIB * arrays->len;
}

static void take_out_locked(ZfShelf *shelf, ZfBuilt *built, GPtrArray *dropped)
{
	use_locked(shelf, built);
	g_hash_table_remove(shelf->views, GSIZE_TO_POINTER(built->inode));
	g_ptr_array_add(dropped, built);
}

static bool is_due_locked(const ZfShelf *shelf, const ZfBuilt *oldest)
{
	return oldest->returned_at < g_get_monotonic_time() - KEPT_FOR ||
	       (shelf->idle.length > ALWAYS_KEPT &&
	        shelf->idle_footprint > zf_memory_limit(shelf->services.memory) / IDLE_SHARE);
}

void zf_shelf_sweep(ZfShelf *shelf, GHashTable *places)
{
	ZF_LOCK_SCOPE(&shelf->dropping);
	g_autoptr(GPtrArray) dropped = g_ptr_array_new();
	ZfBuilt *oldest;

	g_mutex_lock(&shelf->lock);

	g_autoptr(GList) all =
	        places && g_hash_table_size(places) ? g_hash_table_get_values(shelf->views) : NULL;

	for (GList *link = all; link; link = link->next)
		if (g_hash_table_contains(places, GSIZE_TO_POINTER(zf_inode_place(
		                                          ((ZfBuilt *)link->data)->inode))))
			take_out_locked(shelf, link->data, dropped);
	while ((oldest = g_queue_peek_head(&shelf->idle)) && is_due_locked(shelf, oldest))
		take_out_locked(shelf, oldest, dropped);
	zf_stats_set(shelf->services.stats, ZF_VIEWS, g_hash_table_size(shelf->views));
	g_mutex_unlock(&shelf->lock);

	ZF_EACH (ZfBuilt, built, dropped) {
		g_autoptr(GPtrArray) arrays = zf_dataset_arrays(built->source->dataset);

		zf_engine_forget_tilings(shelf->engine, arrays);
		free_built(shelf, built);
	}
}

ZfBuilt *zf_shelf_add(ZfShelf *shelf, const ZfBuilt *built)
{
	ZfBuilt *added = g_memdup2(built, sizeof *built);

	added->footprint = built->is_on_demand ? footprint_of(built) : 0;
	added->users = 1;
	added->link.data = added;
	zf_memory_charge(shelf->services.memory, added->footprint);
	g_mutex_lock(&shelf->lock);

	ZfBuilt *twin = g_hash_table_lookup(shelf->views, GSIZE_TO_POINTER(built->inode));

	if (twin)
		use_locked(shelf, twin);
	else
		g_hash_table_insert(shelf->views, GSIZE_TO_POINTER(built->inode), added);
	g_mutex_unlock(&shelf->lock);
	if (twin)
		free_built(shelf, added);
	zf_shelf_sweep(shelf, NULL);
	return twin ? twin : added;
}

void zf_shelf_return(ZfShelf *shelf, ZfBuilt *built)
{
	ZF_LOCK_SCOPE(&shelf->lock);

	if (--built->users == 0 && built->is_on_demand) {
		built->returned_at = g_get_monotonic_time();
		g_queue_push_tail_link(&shelf->idle, &built->link);
		shelf->idle_footprint += built->footprint;
	}
}
