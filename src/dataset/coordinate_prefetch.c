#include "zarrfs/dataset/coordinate_prefetch.h"

#include "zarrfs/base/util.h"

/* Of one group. A longer list is no longer a few small requests, and is left to be asked for. */
#define MOST_CHUNKS 64
#define MOST_BYTES (4 * ZF_MIB)

typedef struct {
	GPtrArray *coordinates;
	atomic_bool is_loaded;
} Set;

struct ZfCoordinatePrefetch {
	GPtrArray *sets;
	GHashTable *by_coordinate;
};

static void free_set(void *set)
{
	g_ptr_array_unref(((Set *)set)->coordinates);
	g_free(set);
}

static void add_group(ZfCoordinatePrefetch *prefetch, const ZfGroup *group)
{
	Set *set = g_new0(Set, 1);
	uint64_t chunks = 0, bytes = 0;

	set->coordinates = g_ptr_array_new();
	g_ptr_array_add(prefetch->sets, set);
	ZF_EACH (ZfArray, array, group->arrays) {
		if (!zf_array_is_axis(array) || !zf_array_reads_chunks(array))
			continue;
		g_hash_table_insert(prefetch->by_coordinate, array, set);
		if (array->grid[0] <= MOST_CHUNKS - chunks &&
		    array->grid[0] * array->chunk_bytes <= MOST_BYTES - bytes) {
			chunks += array->grid[0];
			bytes += array->grid[0] * array->chunk_bytes;
			g_ptr_array_add(set->coordinates, array);
		}
	}
}

ZfCoordinatePrefetch *zf_coordinate_prefetch_new(const ZfDataset *dataset)
{
	ZfCoordinatePrefetch *prefetch = g_new(ZfCoordinatePrefetch, 1);

	*prefetch = (ZfCoordinatePrefetch){ g_ptr_array_new_with_free_func(free_set),
		                            g_hash_table_new(NULL, NULL) };
	ZF_EACH (ZfGroup, group, dataset->groups)
		add_group(prefetch, group);
	return prefetch;
}

void zf_coordinate_prefetch_free(ZfCoordinatePrefetch *prefetch)
{
	g_ptr_array_unref(prefetch->sets);
	g_hash_table_destroy(prefetch->by_coordinate);
	g_free(prefetch);
}

void zf_coordinate_prefetch_notice_read(ZfCoordinatePrefetch *prefetch, ZfEngine *engine,
                                        uid_t user, const ZfArray *array)
{
	Set *set = g_hash_table_lookup(prefetch->by_coordinate, array);

	if (!set || atomic_exchange(&set->is_loaded, true))
		return;

	const ZfValues *values = zf_engine_values(engine, user);

	ZF_EACH (ZfArray, coordinate, set->coordinates)
		values->prefetch(values->context, coordinate);
}
