/* The tied dimensions of a part. */
#include "zarrfs/array/part.h"

#include "zarrfs/base/util.h"

/* The leader of the first that is tied, or the stored rank. */
static size_t find_leader(const ZfArray *part)
{
	for (size_t axis = 0; axis < part->stored->rank; axis++)
		if (part->leaders[axis] != axis)
			return part->leaders[axis];
	return part->stored->rank;
}

bool zf_part_has_ties(const ZfArray *part)
{
	return find_leader(part) < part->stored->rank;
}

static void free_segments(void *segments)
{
	g_array_unref(segments);
}

/* The positions of each chunk of the tied dimensions, as a list of segments. */
static GPtrArray *group_by_chunk(const ZfArray *part, size_t leader)
{
	const ZfArray *stored = part->stored;
	GPtrArray *groups = g_ptr_array_new_with_free_func(free_segments);
	g_autoptr(GHashTable) by_chunk = g_hash_table_new(NULL, NULL);

	for (uint64_t position = 0; position < part->indices[leader]->length; position++) {
		uint64_t chunk = 0;

		for (size_t axis = 0; axis < stored->rank; axis++)
			if (part->leaders[axis] == leader)
				chunk = chunk * stored->grid[axis] +
				        zf_edges_at(stored->edges[axis],
				                    zf_indices_at(part->indices[axis], position))
				                .index;

		GArray *group = g_hash_table_lookup(by_chunk, GSIZE_TO_POINTER(chunk));

		if (!group) {
			g_ptr_array_add(groups, group = zf_segments_new());
			g_hash_table_insert(by_chunk, GSIZE_TO_POINTER(chunk), group);
		}
		zf_segments_add(group, position, 1, 1);
	}
	return groups;
}

void zf_part_tie(ZfArray *part, size_t one, size_t other)
{
	size_t d = MIN(one, other), leader = part->axes[d], follower = part->axes[MAX(one, other)];

	for (size_t axis = 0; axis < part->stored->rank; axis++)
		if (part->leaders[axis] == follower)
			part->leaders[axis] = leader;
	zf_part_drop_dimension(part, MAX(one, other));

	g_autoptr(GPtrArray) groups = group_by_chunk(part, leader);

	part->chunk[d] = zf_div_up(part->shape[d], groups->len);
	part->grid[d] = zf_div_up(part->shape[d], part->chunk[d]);
	part->phase[d] = part->chunk[d] > 1 ? ZF_IRREGULAR : 0;
}

static ZfIndices *sort_distinct(const ZfIndices *indices, const GArray *group)
{
	g_autoptr(GArray) picked = g_array_new(false, false, sizeof(uint64_t)),
	                  segments = zf_segments_new();
	g_autoptr(ZfIndices) positions = zf_indices_new(group);

	for (uint64_t i = 0; i < positions->length; i++)
		g_array_append_vals(
		        picked, &(uint64_t){ zf_indices_at(indices, zf_indices_at(positions, i)) },
		        1);
	zf_sort_distinct(picked, zf_compare_uint64s);
	for (guint i = 0; i < picked->len; i++)
		zf_segments_add(segments, g_array_index(picked, uint64_t, i), 1, 1);
	return zf_indices_new(segments);
}

/* It has all the stored dimensions, in their order. */
static ZfArray *new_for_group(const ZfArray *part, size_t leader, const GArray *group)
{
	ZfArray *untied = zf_part_new(part->stored);

	for (size_t axis = 0; axis < untied->rank; axis++) {
		bool is_tied = part->leaders[axis] == leader;
		g_autoptr(ZfIndices) indices = is_tied ? sort_distinct(part->indices[axis], group)
		                                       : zf_indices_ref(part->indices[axis]);

		zf_part_set_indices(untied, axis, indices, false);
		untied->leaders[axis] = is_tied ? axis : part->leaders[axis];
	}
	return untied;
}

GPtrArray *zf_part_untie(const ZfArray *part)
{
	GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)zf_array_free);
	size_t leader = find_leader(part);

	if (leader == part->stored->rank) {
		g_ptr_array_add(parts, zf_part_new(part));
		return parts;
	}

	g_autoptr(GPtrArray) groups = group_by_chunk(part, leader);

	ZF_EACH (GArray, group, groups) {
		g_autoptr(ZfArray) untied = new_for_group(part, leader, group);

		g_ptr_array_extend_and_steal(parts, zf_part_untie(untied));
	}
	return parts;
}
