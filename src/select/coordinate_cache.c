#include "zarrfs/select/coordinate_cache.h"

#include "zarrfs/array/part.h"
#include "zarrfs/base/util.h"

#define MOST_KEPT 1024                     /* since they are searched one by one */
#define KEPT_FOR (30 * G_TIME_SPAN_SECOND) /* even without room: the next point often follows */

typedef struct {
	const ZfDataset *stored;
	ZfArray *part; /* whose names may be gone */
	ZfInterpretation interpretation;
	ZfCoordinate *coordinate; /* NULL while it is being loaded */
	size_t footprint;
	gint64 used_at;
	GList link;
} Kept;

struct ZfCoordinateCache {
	ZfMemory *memory;
	ZfAccount *account;

	GMutex lock;
	GCond loaded;
	GQueue kept; /* the latest first */
	uint64_t failures;
};

ZfCoordinateCache *zf_coordinate_cache_new(ZfMemory *memory, ZfAccount *account)
{
	ZfCoordinateCache *cache = g_new0(ZfCoordinateCache, 1);

	cache->memory = memory;
	cache->account = account;
	g_mutex_init(&cache->lock);
	g_cond_init(&cache->loaded);
	return cache;
}

static void recount(ZfCoordinateCache *cache, Kept *kept, size_t footprint)
{
	if (footprint != kept->footprint)
		zf_memory_hold(cache->memory, (ssize_t)(footprint - kept->footprint));
	kept->footprint = footprint;
}

static void drop_locked(ZfCoordinateCache *cache, Kept *kept)
{
	g_queue_unlink(&cache->kept, &kept->link);
	g_clear_pointer(&kept->coordinate, zf_coordinate_unref);
	recount(cache, kept, 0);
	zf_array_free(kept->part);
	g_free(kept);
}

void zf_coordinate_cache_free(ZfCoordinateCache *cache)
{
	while (cache->kept.head)
		drop_locked(cache, cache->kept.head->data);
	g_cond_clear(&cache->loaded);
	g_mutex_clear(&cache->lock);
	g_free(cache);
}

ZfCoordinateLoader zf_coordinate_loader_begin(ZfCoordinateCache *cache, const ZfDataset *stored,
                                              const ZfValues *values)
{
	return (ZfCoordinateLoader){ .cache = cache,
		                     .stored = stored,
		                     .values = values,
		                     .charge = zf_charge_begin(cache->account) };
}

void zf_coordinate_loader_end(ZfCoordinateLoader *loader)
{
	zf_charge_end(&loader->charge);
}

static bool shows_the_same(const Kept *kept, const ZfArray *array)
{
	const ZfArray *part = kept->part;
	bool is_same = part->stored == array->stored && part->rank == array->rank &&
	               part->conversion == array->conversion && part->stencil == array->stencil &&
	               memcmp(part->axes, array->axes, array->rank) == 0 &&
	               memcmp(part->leaders, array->leaders, array->stored->rank) == 0;

	for (size_t axis = 0; is_same && axis < array->stored->rank; axis++)
		is_same = part->indices[axis]->length == array->indices[axis]->length &&
		          zf_indices_agree(part->indices[axis], array->indices[axis]);
	return is_same && (part->node.attributes == array->node.attributes ||
	                   cJSON_Compare(part->node.attributes, array->node.attributes, true));
}

/* The rest follows from these and from the stored array. */
static bool means_the_same(const Kept *kept, const ZfInterpretation *wanted)
{
	const ZfInterpretation *own = &kept->interpretation;

	return own->angle.axis == wanted->angle.axis &&
	       own->angle.is_in_radians == wanted->angle.is_in_radians &&
	       own->fill == wanted->fill && own->shown_unit == wanted->shown_unit &&
	       own->is_rounded == wanted->is_rounded;
}

static Kept *find_locked(ZfCoordinateCache *cache, const ZfArray *array,
                         const ZfInterpretation *interpretation)
{
	for (GList *link = cache->kept.head; link; link = link->next)
		if (shows_the_same(link->data, array) && means_the_same(link->data, interpretation))
			return link->data;
	return NULL;
}

/*
 * Waits for one that is being loaded. After a failure each caller tries for itself, since in an
 * outage they would otherwise time out one after the other.
 */
static ZfCoordinate *borrow_locked(ZfCoordinateCache *cache, const ZfArray *array,
                                   const ZfInterpretation *interpretation)
{
	uint64_t failures = cache->failures;
	Kept *kept = find_locked(cache, array, interpretation);

	while (kept && !kept->coordinate && cache->failures == failures) {
		g_cond_wait(&cache->loaded, &cache->lock);
		kept = find_locked(cache, array, interpretation);
	}
	if (!kept || !kept->coordinate)
		return NULL;
	g_queue_unlink(&cache->kept, &kept->link);
	g_queue_push_head_link(&cache->kept, &kept->link);
	kept->used_at = g_get_monotonic_time();
	return zf_coordinate_ref(kept->coordinate);
}

static ZfCoordinate *load(ZfCoordinateLoader *loader, Kept *kept, const ZfArray *array,
                          GError **error)
{
	ZfCoordinateCache *cache = loader->cache;

	zf_charge_await_room(&loader->charge);
	recount(cache, kept, zf_coordinate_likely_footprint(array));

	ZfCoordinate *coordinate =
	        zf_coordinate_load(array, &kept->interpretation, loader->values, error);
	ZF_LOCK_SCOPE(&cache->lock);

	cache->failures += !coordinate;
	kept->used_at = g_get_monotonic_time();
	if (coordinate && !coordinate->is_derived) /* which goes with its folder */
		kept->coordinate = zf_coordinate_ref(coordinate);
	else
		drop_locked(cache, kept);
	g_cond_broadcast(&cache->loaded);
	return coordinate;
}

/*
 * The work that it waits for may be loading this very coordinate, so it looks again before anything
 * is dropped for it. Only then may others wait for it, since from there on it waits for none of
 * them.
 */
ZfCoordinate *zf_coordinate_cache_get(ZfCoordinateLoader *loader, const ZfArray *array,
                                      const ZfInterpretation *interpretation, GError **error)
{
	ZfCoordinateCache *cache = loader->cache;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
	ZfCoordinate *known = borrow_locked(cache, array, interpretation);

	if (known)
		return known;
	g_mutex_unlock(&cache->lock);
	zf_charge_add(&loader->charge, zf_coordinate_likely_footprint(array));
	g_mutex_lock(&cache->lock);
	known = borrow_locked(cache, array, interpretation);
	if (known)
		return known;

	Kept *kept = g_new(Kept, 1);

	*kept = (Kept){ .stored = loader->stored,
		        .part = zf_part_new(array),
		        .interpretation = *interpretation,
		        .link.data = kept };
	g_queue_push_head_link(&cache->kept, &kept->link);
	g_clear_pointer(&locker, g_mutex_locker_free);
	return load(loader, kept, array, error);
}

size_t zf_coordinate_cache_sweep(ZfCoordinateCache *cache, size_t room)
{
	ZF_LOCK_SCOPE(&cache->lock);
	gint64 now = g_get_monotonic_time();
	size_t idle = 0, count = 0;

	for (GList *link = cache->kept.head, *next; link; link = next) {
		Kept *kept = link->data;

		next = link->next;
		if (!kept->coordinate || !zf_coordinate_is_unshared(kept->coordinate)) {
			kept->used_at = now;
			continue;
		}
		recount(cache, kept, zf_coordinate_footprint(kept->coordinate));
		if (++count > MOST_KEPT ||
		    (idle + kept->footprint > room &&
		     now - kept->used_at > zf_account_idle_time(cache->account, KEPT_FOR)))
			drop_locked(cache, kept);
		else
			idle += kept->footprint;
	}
	return idle;
}

void zf_coordinate_cache_forget(ZfCoordinateCache *cache, const ZfDataset *stored)
{
	ZF_LOCK_SCOPE(&cache->lock);

	for (GList *link = cache->kept.head, *next; link; link = next) {
		next = link->next;
		if (((const Kept *)link->data)->stored == stored)
			drop_locked(cache, link->data);
	}
}
