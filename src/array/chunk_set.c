#include "zarrfs/array/chunk_set.h"

ZfChunkSet zf_chunk_set_of(const ZfArray *array, const ZfBox *box)
{
	ZfChunkSet set = { .stored = array->stored, .count = 1 };

	for (size_t axis = 0; axis < set.stored->rank; axis++) {
		size_t d = 0;

		while (d < array->rank && array->axes[d] != array->leaders[axis])
			d++;

		g_autoptr(ZfIndices) positions =
		        d < array->rank && box ? zf_indices_range(box->low[d], box->high[d])
		                               : zf_indices_range(0, array->indices[axis]->length);
		g_autoptr(ZfIndices) indices = zf_indices_pick(array->indices[axis], positions);

		set.along[axis] = zf_indices_one_per_chunk(indices, set.stored->edges[axis]);
		set.shape[axis] = set.along[axis]->length;
		set.count *= set.shape[axis];
	}
	return set;
}

void zf_chunk_set_clear(ZfChunkSet *set)
{
	for (size_t axis = 0; axis < ZF_MAX_RANK; axis++)
		g_clear_pointer(&set->along[axis], zf_indices_unref);
}

uint64_t zf_count_chunks(const ZfArray *array, const ZfBox *box)
{
	g_auto(ZfChunkSet) set = zf_chunk_set_of(array, box);

	return set.count;
}

uint64_t zf_chunk_set_index(const ZfChunkSet *set, size_t axis, uint64_t position)
{
	return zf_edges_at(set->stored->edges[axis], zf_indices_at(set->along[axis], position))
	        .index;
}

uint64_t zf_chunk_set_nth(const ZfChunkSet *set, uint64_t n)
{
	uint64_t at[ZF_MAX_RANK];

	zf_unravel(set->stored->rank, n, set->shape, at);
	for (size_t axis = 0; axis < set->stored->rank; axis++)
		at[axis] = zf_chunk_set_index(set, axis, at[axis]);
	return zf_ravel(set->stored->rank, at, set->stored->grid);
}
