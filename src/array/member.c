#include "zarrfs/array/member.h"

#include "zarrfs/array/kind.h"
#include "zarrfs/array/part.h"
#include "zarrfs/base/util.h"

const ZfMember *zf_array_member_at(const ZfArray *array, uint64_t layer, uint64_t index)
{
	static const ZfMember none = {
		.count = INT64_MAX, .orientation.axes = { [0 ... ZF_MAX_RANK - 1] = ZF_LACKED }
	};
	const ZfArray *whole = array->stored;

	return whole->kind->member_at ? whole->kind->member_at(whole, layer, index) : &none;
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

		if (indices && d != ZF_LACKED)
			zf_part_set_indices(part, d, mirrored ? mirrored : indices, true);
	}
	return part;
}

static void visit_layer(const ZfArray *array, uint64_t layer, ZfVisitMember *visit, void *context)
{
	const ZfIndices *indices = array->indices[array->stored->member_axis];

	for (uint64_t position = 0; position < indices->length;) {
		ZfSegment segment = zf_indices_from(indices, position);
		const ZfMember *member = zf_array_member_at(array, layer, segment.start);

		segment.count =
		        MIN(segment.count,
		            zf_div_up(member->start + member->count - segment.start, segment.step));
		visit(context, member, segment);
		position += segment.count;
	}
}

void zf_visit_members(const ZfArray *array, ZfVisitMember *visit, void *context)
{
	const ZfArray *whole = array->stored;
	uint64_t lengths[ZF_MOST_LAYER_RANK], at[ZF_MOST_LAYER_RANK], count = 1;

	if (whole->rank == 0) {
		visit(context, zf_array_member_at(whole, 0, 0),
		      (ZfSegment){ .step = 1, .count = 1 });
		return;
	}
	for (size_t d = 0; d < whole->layer_rank; d++)
		count *= lengths[d] = array->indices[d]->length;
	for (uint64_t n = 0; n < count; n++) {
		zf_unravel(whole->layer_rank, n, lengths, at);
		for (size_t d = 0; d < whole->layer_rank; d++)
			at[d] = zf_indices_at(array->indices[d], at[d]);
		visit_layer(array, zf_ravel(whole->layer_rank, at, whole->shape), visit, context);
	}
}

typedef struct {
	GAsyncQueue *outcomes; /* gets an error, or itself */
	size_t asked, most;
	const ZfMember *last;
} Opening;

static void note_opened(void *context, const GError *error)
{
	g_autoptr(GAsyncQueue) outcomes = context;

	g_async_queue_push(outcomes, error ? (void *)g_error_copy(error) : outcomes);
}

static void ask_to_open(void *context, const ZfMember *member, ZfSegment shown)
{
	Opening *opening = context;

	if (!member->opener || member == opening->last || opening->asked == opening->most)
		return;
	opening->last = member;
	opening->asked++;
	zf_member_open(member, note_opened, g_async_queue_ref(opening->outcomes));
}

bool zf_open_members(const ZfArray *array, size_t most, GError **error)
{
	g_autoptr(GAsyncQueue) outcomes = g_async_queue_new();
	Opening opening = { .outcomes = outcomes, .most = most };
	bool ok = true;

	if (array->stored->opens_late)
		zf_visit_members(array, ask_to_open, &opening);
	while (opening.asked-- > 0) {
		void *outcome = g_async_queue_pop(outcomes);

		if (outcome != outcomes)
			g_propagate_error(ok ? error : NULL, outcome);
		ok &= outcome == outcomes;
	}
	return ok;
}

typedef struct {
	const ZfMember *stand_in; /* for those that are not open, or NULL */
	GPtrArray *members,
	        *shares;   /* for each part: a member, and its own indices that are shown */
	GHashTable *known; /* a stored array, or a member that is not open, to its share */
} Sharing;

static void share_out(void *context, const ZfMember *member, ZfSegment shown)
{
	const Sharing *sharing = context;
	const ZfMember *like = member->opener ? sharing->stand_in : member;
	const void *key = member->opener ? (const void *)member : member->array;
	GArray *share = g_hash_table_lookup(sharing->known, key);
	uint64_t inside = shown.start - member->start;

	if (!like || !like->array)
		return;
	if (!share) {
		share = zf_segments_new();
		g_hash_table_insert(sharing->known, (void *)key, share);
		g_ptr_array_add(sharing->members, (void *)like);
		g_ptr_array_add(sharing->shares, share);
	}
	inside = MIN(inside, like->count - 1);
	if (!like->is_repeated)
		zf_segments_add(share, like->offset + inside, shown.step,
		                MIN(shown.count, zf_div_up(like->count - inside, shown.step)));
}

static GPtrArray *list_parts(const ZfArray *array, const ZfMember *stand_in)
{
	GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)zf_array_free);
	g_autoptr(GPtrArray) members = g_ptr_array_new(),
	                     shares = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);

	if (!array->stored->kind->member_at || zf_array_size(array) == 0)
		return parts;
	if (zf_part_has_ties(array)) {
		g_autoptr(GPtrArray) untied = zf_part_untie(array);

		ZF_EACH (ZfArray, part, untied)
			g_ptr_array_extend_and_steal(parts, list_parts(part, stand_in));
	} else if (zf_array_has_own_chunks(array))
		g_ptr_array_add(parts, zf_part_new(array));
	else
		zf_visit_members(array, share_out, &(Sharing){ stand_in, members, shares, known });
	for (guint i = 0; i < members->len; i++)
		g_ptr_array_add(parts, part_of_member(array, members->pdata[i], shares->pdata[i]));
	return parts;
}

GPtrArray *zf_stored_parts(const ZfArray *array)
{
	return list_parts(array, NULL);
}

static void find_open(void *found, const ZfMember *member, ZfSegment shown)
{
	if (member->array)
		*(const ZfMember **)found = member;
}

GPtrArray *zf_likely_parts(const ZfArray *array)
{
	const ZfMember *open = NULL;

	if (array->stored->opens_late)
		zf_visit_members(array->stored, find_open, &open);
	return list_parts(array, open);
}
