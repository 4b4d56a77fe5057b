#include "zarrfs/tree/axes.h"

#include "zarrfs/base/util.h"

/* Of one group. A longer list is no longer a few small requests, and is left to be asked for. */
#define MOST_CHUNKS 64
#define MOST_BYTES (4 * ZF_MIB)

typedef struct {
	GPtrArray *coordinates;
	atomic_bool is_loaded;
} Set;

struct ZfAxes {
	GPtrArray *sets;
	GHashTable *by_coordinate;
};

static void free_set(void *set)
{
	g_ptr_array_unref(((Set *)set)->coordinates);
	g_free(set);
}

static void add_group(ZfAxes *axes, const ZfGroup *group)
{
	Set *set = g_new0(Set, 1);
	uint64_t chunks = 0, bytes = 0;

	set->coordinates = g_ptr_array_new();
	g_ptr_array_add(axes->sets, set);
	ZF_EACH (ZfArray, array, group->arrays) {
		if (!zf_array_is_axis(array) || array->strings || array->ramp.is_computed)
			continue;
		g_hash_table_insert(axes->by_coordinate, array, set);
		if (array->grid[0] <= MOST_CHUNKS - chunks &&
		    array->grid[0] * array->chunk_bytes <= MOST_BYTES - bytes) {
			chunks += array->grid[0];
			bytes += array->grid[0] * array->chunk_bytes;
			g_ptr_array_add(set->coordinates, array);
		}
	}
}

ZfAxes *zf_axes_new(const ZfDataset *dataset)
{
	ZfAxes *axes = g_new(ZfAxes, 1);

	*axes = (ZfAxes){ g_ptr_array_new_with_free_func(free_set), g_hash_table_new(NULL, NULL) };
	ZF_EACH (ZfGroup, group, dataset->groups)
		add_group(axes, group);
	return axes;
}

void zf_axes_free(ZfAxes *axes)
{
	g_ptr_array_unref(axes->sets);
	g_hash_table_destroy(axes->by_coordinate);
	g_free(axes);
}

void zf_axes_notice_read(ZfAxes *axes, ZfEngine *engine, const ZfArray *array)
{
	Set *set = g_hash_table_lookup(axes->by_coordinate, array);

	if (set && !atomic_exchange(&set->is_loaded, true))
		ZF_EACH (ZfArray, coordinate, set->coordinates)
			zf_engine_announce(engine, coordinate);
}
