#include "zarrfs/array/member.h"

#include "zarrfs/array/kind.h"
#include "zarrfs/array/part.h"
#include "zarrfs/base/util.h"

const ZfMember *zf_array_member_at(const ZfArray *array, uint64_t index)
{
	static const ZfMember none = {
		.count = INT64_MAX, .orientation.axes = { [0 ... ZF_MAX_RANK - 1] = ZF_LACKED }
	};
	const ZfArray *whole = array->stored;

	return whole->kind->member_at ? whole->kind->member_at(whole, index) : &none;
}

void zf_array_write(const ZfArray *array, const ZfSegment *indices, const int64_t *strides,
                    char *to)
{
	ZfCopy copy = { .rank = array->stored->rank, .element_size = array->type.size };

	for (size_t axis = 0; axis < copy.rank; axis++) {
		copy.count[axis] = indices[axis].count;
		copy.to_strides[axis] = strides[axis];
	}
	array->stored->kind->write(array->stored, indices, &copy, to);
}

void *zf_array_compute(const ZfArray *whole)
{
	char *elements = g_malloc(zf_array_size(whole) * whole->type.size);
	ZfSegment all[ZF_MAX_RANK] = { 0 };
	int64_t strides[ZF_MAX_RANK] = { 0 };

	for (size_t d = 0; d < whole->rank; d++)
		all[d] = (ZfSegment){ .step = 1, .count = whole->shape[d] };
	zf_strides(whole->rank, whole->shape, whole->type.size, strides);
	if (elements)
		zf_array_write(whole, all, strides, elements);
	return elements;
}

/* The same indices counted from the other end, in no particular order. */
static ZfIndices *mirror(const ZfIndices *indices, uint64_t length)
{
	g_autoptr(GArray) segments = zf_segments_new();

	for (size_t i = indices->count; i-- > 0;) {
		const ZfSegment *each = &indices->segments[i];

		zf_segments_add(segments, length - 1 - each->start - (each->count - 1) * each->step,
		                each->step, each->count);
	}
	return zf_indices_new(segments);
}

/* `share` has the member's own indices along the member axis. */
static ZfArray *part_of_member(const ZfArray *array, const ZfMember *member, const GArray *share)
{
	const ZfArray *whole = array->stored;
	g_autoptr(ZfIndices) along = member->is_repeated ? NULL : zf_indices_new(share);
	ZfArray *part = zf_part_new(member->array);

	for (size_t axis = 0; axis < whole->rank; axis++) {
		size_t d = member->orientation.axes[axis];
		ZfIndices *indices = axis == whole->member_axis ? along : array->indices[axis];
		g_autoptr(ZfIndices) mirrored = indices && member->orientation.is_reversed[axis]
		                                        ? mirror(indices, part->shape[d])
		                                        : NULL;

		if (indices)
			zf_part_set_indices(part, d, mirrored ? mirrored : indices, true);
	}
	return part;
}

/* Adds one member of each stored array to `members`. `shares` gets its indices, by the array. */
static void share_out(const ZfArray *array, GPtrArray *members, GHashTable *shares)
{
	const ZfIndices *indices = array->indices[array->stored->member_axis];

	for (uint64_t position = 0, count; position < indices->length; position += count) {
		ZfSegment segment = zf_indices_from(indices, position);
		const ZfMember *member = zf_array_member_at(array, segment.start);
		GArray *share = g_hash_table_lookup(shares, member->array);
		uint64_t inside = segment.start - member->start;

		count = MIN(segment.count, zf_div_up(member->count - inside, segment.step));
		if (member->array && !share) {
			share = zf_segments_new();
			g_hash_table_insert(shares, (void *)member->array, share);
			g_ptr_array_add(members, (void *)member);
		}
		if (share && !member->is_repeated)
			zf_segments_add(share, member->offset + inside, segment.step, count);
	}
}

GPtrArray *zf_stored_parts(const ZfArray *array)
{
	GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)zf_array_free);
	g_autoptr(GPtrArray) members = g_ptr_array_new();
	g_autoptr(GHashTable) shares =
	        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);

	if (!array->stored->kind->member_at || zf_array_size(array) == 0)
		return parts;
	if (zf_array_has_own_chunks(array))
		g_ptr_array_add(parts, zf_part_new(array));
	else
		share_out(array, members, shares);
	ZF_EACH (ZfMember, member, members)
		g_ptr_array_add(parts, part_of_member(array, member,
		                                      g_hash_table_lookup(shares, member->array)));
	return parts;
}
