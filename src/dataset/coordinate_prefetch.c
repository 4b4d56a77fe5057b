#include "zarrfs/dataset/coordinate_prefetch.h"

#include "zarrfs/base/util.h"

/* Of one group. A longer list is no longer a few small requests, and is left to be asked for. */
#define MOST_CHUNKS 64
#define MOST_BYTES (4 * ZF_MIB)

/* Counted, by each coordinate of its group. */
typedef struct {
	atomic_bool is_loaded;
	size_t count;
	const ZfArray *coordinates[];
} Set;

static void add_group(GHashTable *sets, const ZfGroup *group)
{
	Set *set = g_rc_box_alloc0(sizeof *set + group->arrays->len * sizeof(void *));
	uint64_t chunks = 0, bytes = 0;

	ZF_EACH (ZfArray, array, group->arrays) {
		if (!zf_array_is_axis(array) || !zf_array_reads_chunks(array))
			continue;
		g_hash_table_insert(sets, array, g_rc_box_acquire(set));
		if (array->grid[0] <= MOST_CHUNKS - chunks &&
		    array->grid[0] * array->chunk_bytes <= MOST_BYTES - bytes) {
			chunks += array->grid[0];
			bytes += array->grid[0] * array->chunk_bytes;
			set->coordinates[set->count++] = array;
		}
	}
	g_rc_box_release(set);
}

GHashTable *zf_coordinate_prefetch_new(const ZfDataset *dataset)
{
	GHashTable *sets = g_hash_table_new_full(NULL, NULL, NULL, g_rc_box_release);

	ZF_EACH (ZfGroup, group, dataset->groups)
		add_group(sets, group);
	return sets;
}

void zf_coordinate_prefetch_notice_read(GHashTable *sets, const ZfArray *array,
                                        const ZfValues *values)
{
	Set *set = g_hash_table_lookup(sets, array);

	if (!set || atomic_exchange(&set->is_loaded, true))
		return;
	for (size_t i = 0; i < set->count; i++)
		values->prefetch(values->context, set->coordinates[i]);
}
