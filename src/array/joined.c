#include "zarrfs/array/joined.h"

#include "zarrfs/array/fill.h"
#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define MOST_STRINGS 20000000

ZfJoin *zf_join_new(size_t rank, size_t axis, const GArray *members)
{
	ZfJoin *join = g_malloc(sizeof *join + members->len * sizeof(ZfMember));

	*join = (ZfJoin){ .rank = rank, .axis = axis, .count = members->len };
	memcpy(join->members, members->data, members->len * sizeof(ZfMember));
	return join;
}

static int locate(const void *index, const void *item)
{
	const ZfMember *member = item;
	uint64_t at = *(const uint64_t *)index;

	return at < member->start ? -1 : at - member->start >= member->count;
}

const ZfMember *zf_join_member_at(const ZfJoin *join, uint64_t index)
{
	return bsearch(&index, join->members, join->count, sizeof(ZfMember), locate);
}

/* The dimension that an array in a join's order has for one of the joined array's. */
static uint8_t own_dimension(const ZfArray *array, size_t rank, size_t joined, size_t axis)
{
	if (array->rank == rank || axis < joined)
		return axis;
	return axis == joined ? ZF_LACKED : axis - 1;
}

void zf_member_set_array(ZfMember *member, const ZfArray *array, size_t rank, size_t axis)
{
	const ZfMember *inner = array && array->join ? array->join->members : NULL;

	member->array = inner ? inner->array : array;
	for (size_t n = 0; n < MIN(rank, ZF_MAX_RANK); n++) {
		uint8_t d = array ? own_dimension(array, rank, axis, n) : ZF_LACKED;
		bool is_reoriented = inner && d != ZF_LACKED;

		member->orientation.axes[n] = is_reoriented ? inner->orientation.axes[d] : d;
		member->orientation.is_reversed[n] =
		        is_reoriented && inner->orientation.is_reversed[d];
	}
}

void zf_member_reorder(const ZfJoin *join, const ZfMember *member, const uint64_t *numbers,
                       uint64_t *own)
{
	for (size_t axis = 0; axis < join->rank; axis++)
		if (member->orientation.axes[axis] != ZF_LACKED)
			own[member->orientation.axes[axis]] = numbers[axis];
}

static ZfEdges *edges_along_join(const ZfJoin *join, const ZfMember *usual)
{
	g_autoptr(GArray) runs = g_array_new(false, false, sizeof(ZfCell));
	g_autofree ZfEdges *steps = zf_edges_regular(1);

	for (const ZfMember *member = join->members; member < join->members + join->count;
	     member++) {
		const ZfMember *like = member->array ? member : usual;

		zf_edges_append(runs, member->start,
		                like->is_repeated
		                        ? steps
		                        : like->array->edges[like->orientation.axes[join->axis]],
		                member->offset, member->count);
	}
	return zf_edges_new(runs);
}

/* The member that is most of it, whose chunks the tiles are shaped to. */
static const ZfMember *longest_member(const ZfJoin *join)
{
	const ZfMember *longest = NULL;

	for (const ZfMember *member = join->members; member < join->members + join->count; member++)
		if (member->array && (!longest || member->count > longest->count))
			longest = member;
	g_assert(longest);
	return longest;
}

static void take_dimensions(ZfArray *array, const ZfArray *like, const char *dimension)
{
	const ZfJoin *join = array->join;
	const ZfMember *last = &join->members[join->count - 1];
	const ZfMember *longest = longest_member(join);
	const ZfArray *usual = longest->array;

	for (size_t axis = 0; axis < array->rank; axis++) {
		size_t d = longest->orientation.axes[axis];
		bool is_joined = axis == join->axis;

		array->dimensions[axis] = is_joined ? dimension
		                                    : like->dimensions[own_dimension(
		                                              like, join->rank, join->axis, axis)];
		array->shape[axis] = is_joined ? last->start + last->count : usual->shape[d];
		array->object_edges[axis] =
		        is_joined ? edges_along_join(join, longest)
		                  : g_memdup2(usual->edges[d],
		                              sizeof(ZfEdges) +
		                                      usual->edges[d]->count * sizeof(ZfCell));
		array->chunk[axis] = zf_edges_longest(array->object_edges[axis]);
	}
}

static bool has_other_chunks(const ZfArray *array, const ZfMember *member, size_t axis)
{
	size_t d = member->orientation.axes[axis];

	if (member->orientation.is_reversed[axis] &&
	    member->array->shape[d] % member->array->chunk[d] != 0)
		return true;
	return axis != array->join->axis && member->array->chunk[d] != array->chunk[axis];
}

/* Tiles may cut the chunks of a member that has others. */
static void note_other_chunks(ZfArray *array)
{
	const ZfJoin *join = array->join;

	for (const ZfMember *member = join->members; member < join->members + join->count; member++)
		for (size_t axis = 0; member->array && axis < array->rank; axis++)
			if (has_other_chunks(array, member, axis))
				array->phase[axis] = ZF_IRREGULAR;
}

static void gather_strings(ZfArray *array)
{
	const ZfJoin *join = array->join;
	uint64_t at[ZF_MAX_RANK], own[ZF_MAX_RANK];

	array->strings = g_new(ZfText, MAX(zf_array_size(array), 1));
	for (uint64_t n = 0; n < zf_array_size(array); n++) {
		zf_unravel(array->rank, n, array->shape, at);

		const ZfMember *member = zf_join_member_at(join, at[join->axis]);

		for (size_t axis = 0; axis < array->rank; axis++)
			at[axis] = zf_member_index(join, member, axis, at[axis]);
		zf_member_reorder(join, member, at, own);
		array->strings[n] = member->array
		                            ? member->strings[zf_ravel(member->array->rank, own,
		                                                       member->array->shape)]
		                            : "\0\0\0\0";
	}
}

ZfArray *zf_joined_new(const ZfArray *like, ZfJoin *join, const char *dimension, GError **error)
{
	g_autoptr(ZfArray) array = g_new(ZfArray, 1);

	*array = (ZfArray){ .name = g_strdup(like->name),
		            .path = g_strdup(like->path),
		            .node = like->node,
		            .type = like->type,
		            .rank = join->rank,
		            .fill = g_memdup2(like->fill, like->type.size),
		            .states_fill = like->states_fill,
		            .is_georeferenced = like->is_georeferenced,
		            .join = join };
	if (array->rank > ZF_MAX_RANK)
		return zf_fail_null(error, UNSUPPORTED,
		                    "it would have more dimensions than the limit of %d",
		                    ZF_MAX_RANK);
	take_dimensions(array, like, dimension);
	if (!zf_array_measure(array, error))
		return NULL;
	note_other_chunks(array);
	if (array->type.kind == ZF_STRING && zf_array_size(array) > MOST_STRINGS)
		return zf_fail_null(error, UNSUPPORTED,
		                    "it would have more strings than the limit of %d",
		                    MOST_STRINGS);
	if (array->type.kind == ZF_STRING)
		gather_strings(array);
	return g_steal_pointer(&array);
}

ZfArray *zf_reoriented_new(const ZfArray *array, const ZfOrientation *orientation)
{
	g_autoptr(GArray) members = g_array_new(false, false, sizeof(ZfMember));
	ZfMember member = { .array = array,
		            .count = array->shape[orientation->axes[0]],
		            .strings = array->strings,
		            .orientation = *orientation };
	ZfArray like = *array;

	for (size_t d = 0; d < array->rank; d++)
		like.dimensions[d] = array->dimensions[orientation->axes[d]];
	g_array_append_val(members, member);
	return zf_joined_new(&like, zf_join_new(array->rank, 0, members), like.dimensions[0], NULL);
}

ZfText *zf_texts_new(const GPtrArray *texts)
{
	size_t size = texts->len * sizeof(ZfText);

	ZF_EACH (char, text, texts)
		size += sizeof(uint32_t) + strlen(text);

	ZfText *elements = g_malloc(MAX(size, 1));
	char *next = (char *)(elements + texts->len);

	for (guint i = 0; i < texts->len; i++) {
		uint32_t length = strlen(texts->pdata[i]);

		elements[i] = next;
		next = mempcpy(mempcpy(next, &length, sizeof length), texts->pdata[i], length);
	}
	return elements;
}

ZfArray *zf_labels_new(const char *name, const GPtrArray *labels)
{
	ZfArray *array = g_new(ZfArray, 1);
	ZfType type = ZF_TYPE(STRING, sizeof(ZfText));
	ZfText *texts = zf_texts_new(labels);

	*array = (ZfArray){ .name = g_strdup(name),
		            .path = g_strconcat(name, "/", NULL),
		            .node.format = 3,
		            .type = type,
		            .rank = 1,
		            .shape = { labels->len },
		            .chunk = { labels->len },
		            .dimensions = { name },
		            .fill = zf_fill_parse(NULL, type, NULL),
		            .strings = g_memdup2(texts, labels->len * sizeof *texts),
		            .elements = (char *)texts };
	zf_array_measure(array, NULL);
	return array;
}

/* For each member, those of the indices that lie in it, as it counts them; or NULL. */
static GArray **share_out(const ZfJoin *join, const ZfIndices *indices)
{
	GArray **shares = g_new0(GArray *, join->count);

	for (uint64_t position = 0; position < indices->length;) {
		ZfSegment segment = zf_indices_from(indices, position);
		const ZfMember *member = zf_join_member_at(join, segment.start);
		GArray **share = &shares[member - join->members];
		uint64_t inside = segment.start - member->start;
		uint64_t count =
		        MIN(segment.count, zf_div_up(member->count - inside, segment.step));

		*share = *share ? *share : zf_segments_new();
		if (!member->is_repeated)
			zf_segments_add(*share, member->offset + inside, segment.step, count);
		position += count;
	}
	return shares;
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

static ZfArray *part_of_member(const ZfArray *array, const ZfMember *member, const GArray *share)
{
	const ZfJoin *join = array->stored->join;
	g_autoptr(ZfIndices) along = member->is_repeated ? NULL : zf_indices_new(share);
	ZfArray *part = zf_part_new(member->array);

	for (size_t axis = 0; axis < join->rank; axis++) {
		size_t d = member->orientation.axes[axis];
		ZfIndices *indices = axis == join->axis ? along : array->indices[axis];
		g_autoptr(ZfIndices) mirrored = indices && member->orientation.is_reversed[axis]
		                                        ? mirror(indices, part->shape[d])
		                                        : NULL;

		if (indices)
			zf_part_set_indices(part, d, mirrored ? mirrored : indices, true);
	}
	return part;
}

GPtrArray *zf_stored_parts(const ZfArray *array)
{
	GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)zf_part_free);
	const ZfJoin *join = array->stored->join;

	if (zf_array_is_computed(array) || zf_array_size(array) == 0)
		return parts;
	if (!join) {
		g_ptr_array_add(parts, zf_part_new(array));
		return parts;
	}

	g_autofree GArray **shares = share_out(join, array->indices[join->axis]);

	for (size_t i = 0; i < join->count; i++) {
		g_autoptr(GArray) share = shares[i];

		if (share && join->members[i].array)
			g_ptr_array_add(parts, part_of_member(array, &join->members[i], share));
	}
	return parts;
}
