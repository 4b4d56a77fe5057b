#include "zarrfs/select/coordinate_cache.h"

#include "zarrfs/array/part.h"
#include "zarrfs/base/budget.h"
#include "zarrfs/base/util.h"

#define MOST_KEPT 64

typedef struct {
	ZfArray *part; /* whose names may be gone */
	ZfCoordinate *coordinate;
} Kept;

struct ZfCoordinateCache {
	ZfMemory *memory;

	GMutex lock;
	GQueue kept; /* the latest first */
	size_t footprint;
};

ZfCoordinateCache *zf_coordinate_cache_new(ZfMemory *memory)
{
	ZfCoordinateCache *cache = g_new0(ZfCoordinateCache, 1);

	cache->memory = memory;
	g_mutex_init(&cache->lock);
	return cache;
}

static void drop_oldest_locked(ZfCoordinateCache *cache)
{
	Kept *kept = g_queue_pop_tail(&cache->kept);
	size_t footprint = zf_coordinate_footprint(kept->coordinate);

	cache->footprint -= footprint;
	zf_memory_refund(cache->memory, footprint);
	zf_coordinate_unref(kept->coordinate);
	zf_array_free(kept->part);
	g_free(kept);
}

void zf_coordinate_cache_free(ZfCoordinateCache *cache)
{
	while (cache->kept.head)
		drop_oldest_locked(cache);
	g_mutex_clear(&cache->lock);
	g_free(cache);
}

static bool shows_the_same(const Kept *kept, const ZfArray *array)
{
	const ZfArray *part = kept->part;
	bool is_same = part->stored == array->stored;

	for (size_t axis = 0; is_same && axis < array->stored->rank; axis++)
		is_same = part->indices[axis]->length == array->indices[axis]->length &&
		          zf_indices_agree(part->indices[axis], array->indices[axis]);
	return is_same;
}

/* The rest follows from these and from the stored array. */
static bool means_the_same(const Kept *kept, const ZfInterpretation *wanted)
{
	const ZfInterpretation *own = &kept->coordinate->interpretation;

	return own->angle.axis == wanted->angle.axis &&
	       own->angle.is_in_radians == wanted->angle.is_in_radians &&
	       own->fill == wanted->fill && own->shown_unit == wanted->shown_unit &&
	       own->is_rounded == wanted->is_rounded;
}

static ZfCoordinate *find(ZfCoordinateCache *cache, const ZfArray *array,
                          const ZfInterpretation *interpretation)
{
	ZF_LOCK_SCOPE(&cache->lock);

	for (GList *link = cache->kept.head; link; link = link->next) {
		if (shows_the_same(link->data, array) &&
		    means_the_same(link->data, interpretation)) {
			g_queue_unlink(&cache->kept, link);
			g_queue_push_head_link(&cache->kept, link);
			return zf_coordinate_ref(((const Kept *)link->data)->coordinate);
		}
	}
	return NULL;
}

static void keep(ZfCoordinateCache *cache, const ZfArray *array, ZfCoordinate *coordinate)
{
	size_t room = zf_share_of(zf_memory_limit(cache->memory), ZF_IDLE_VIEWS);
	size_t footprint = zf_coordinate_footprint(coordinate);
	Kept kept = { .part = zf_part_new(array), .coordinate = zf_coordinate_ref(coordinate) };

	zf_memory_charge(cache->memory, footprint);

	ZF_LOCK_SCOPE(&cache->lock);

	g_queue_push_head(&cache->kept, g_memdup2(&kept, sizeof kept));
	cache->footprint += footprint;
	while (cache->footprint > room || cache->kept.length > MOST_KEPT)
		drop_oldest_locked(cache);
}

/* Those who ask at the same moment share the download, and then each has a copy for a while. */
ZfCoordinate *zf_coordinate_cache_get(ZfCoordinateCache *cache, const ZfArray *array,
                                      const ZfInterpretation *interpretation,
                                      const ZfValues *values, GError **error)
{
	ZfCoordinate *known = find(cache, array, interpretation);
	ZfCoordinate *coordinate =
	        known ? known : zf_coordinate_load_as(array, interpretation, values, error);

	if (!known && coordinate && !coordinate->is_derived) /* which goes with its folder */
		keep(cache, array, coordinate);
	return coordinate;
}
