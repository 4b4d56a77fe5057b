#include "zarrfs/zarr/joined.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/zarr/fill.h"
#include "zarrfs/zarr/part.h"

ZfJoin *zf_join_new(size_t axis, bool is_stack, const GArray *members)
{
	ZfJoin *join = g_malloc(sizeof *join + members->len * sizeof(ZfMember));

	*join = (ZfJoin){ .axis = axis, .is_stack = is_stack, .count = members->len };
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

static ZfEdges *edges_along_join(const ZfJoin *join, const ZfArray *usual)
{
	g_autoptr(GArray) runs = g_array_new(false, false, sizeof(ZfCell));

	for (const ZfMember *member = join->members;
	     !join->is_stack && member < join->members + join->count; member++)
		zf_edges_append(runs, member->start,
		                (member->array ? member->array : usual)->edges[join->axis],
		                member->offset, member->count);
	return zf_edges_new(runs);
}

/* The member that is most of it, whose chunks the tiles are shaped to. */
static const ZfArray *longest_member(const ZfJoin *join)
{
	const ZfMember *longest = NULL;

	for (const ZfMember *member = join->members; member < join->members + join->count; member++)
		if (member->array && (!longest || member->count > longest->count))
			longest = member;
	g_assert(longest);
	return longest->array;
}

static void take_dimensions(ZfArray *array, const ZfArray *like, const char *stacked)
{
	const ZfJoin *join = array->join;
	const ZfMember *last = &join->members[join->count - 1];
	const ZfArray *usual = longest_member(join);

	for (size_t axis = 0; axis < array->rank; axis++) {
		size_t d = zf_member_axis(join, axis);
		bool is_joined = axis == join->axis;

		array->dimensions[axis] = is_joined && stacked ? stacked : like->dimensions[d];
		array->shape[axis] = is_joined ? last->start + last->count : usual->shape[d];
		array->object_edges[axis] =
		        is_joined ? edges_along_join(join, usual)
		                  : g_memdup2(usual->edges[d],
		                              sizeof(ZfEdges) +
		                                      usual->edges[d]->count * sizeof(ZfCell));
		array->chunk[axis] = zf_edges_longest(array->object_edges[axis]);
	}
}

/* Tiles may cut the chunks of a member that has others. */
static void note_other_chunks(ZfArray *array)
{
	const ZfJoin *join = array->join;

	for (const ZfMember *member = join->members; member < join->members + join->count; member++)
		for (size_t axis = 0; member->array && axis < array->rank; axis++)
			if (axis != join->axis &&
			    member->array->chunk[zf_member_axis(join, axis)] != array->chunk[axis])
				array->phase[axis] = ZF_IRREGULAR;
}

static void gather_strings(ZfArray *array)
{
	const ZfJoin *join = array->join;
	uint64_t at[ZF_MAX_RANK];

	array->strings = g_new(ZfText, MAX(zf_array_size(array), 1));
	for (uint64_t n = 0; n < zf_array_size(array); n++) {
		zf_unravel(array->rank, n, array->shape, at);

		const ZfMember *member = zf_join_member_at(join, at[join->axis]);
		const ZfArray *own = member->array;

		at[join->axis] += member->offset - member->start;
		array->strings[n] =
		        own ? own->strings[zf_ravel(own->rank, at + join->is_stack, own->shape)]
		            : "\0\0\0\0";
	}
}

ZfArray *zf_joined_new(const ZfArray *like, ZfJoin *join, const char *stacked, GError **error)
{
	g_autoptr(ZfArray) array = g_new(ZfArray, 1);

	*array = (ZfArray){ .name = g_strdup(like->name),
		            .path = g_strdup(like->path),
		            .node = like->node,
		            .type = like->type,
		            .rank = like->rank + join->is_stack,
		            .fill = g_memdup2(like->fill, like->type.size),
		            .states_fill = like->states_fill,
		            .is_georeferenced = like->is_georeferenced,
		            .join = join };
	if (array->rank > ZF_MAX_RANK)
		return zf_fail_null(error, UNSUPPORTED,
		                    "it would have more dimensions than the limit of %d",
		                    ZF_MAX_RANK);
	take_dimensions(array, like, stacked);
	if (!zf_array_measure(array, error))
		return NULL;
	note_other_chunks(array);
	if (array->type.kind == ZF_STRING)
		gather_strings(array);
	return g_steal_pointer(&array);
}

/* The texts lie in one block with the elements that point to them. */
ZfArray *zf_labels_new(const char *name, const GPtrArray *labels)
{
	ZfArray *array = g_new(ZfArray, 1);
	ZfType type = ZF_TYPE(STRING, sizeof(ZfText));
	size_t size = labels->len * sizeof(ZfText);

	ZF_EACH (char, label, labels)
		size += sizeof(uint32_t) + strlen(label);
	*array = (ZfArray){ .name = g_strdup(name),
		            .path = g_strconcat(name, "/", NULL),
		            .node.format = 3,
		            .type = type,
		            .rank = 1,
		            .shape = { labels->len },
		            .chunk = { labels->len },
		            .dimensions = { name },
		            .fill = zf_fill_parse(NULL, type, NULL),
		            .strings = g_new(ZfText, labels->len),
		            .elements = g_malloc(size) };

	char *text = array->elements + labels->len * sizeof(ZfText);

	for (guint i = 0; i < labels->len; i++) {
		uint32_t length = strlen(labels->pdata[i]);

		array->strings[i] = text;
		text = mempcpy(mempcpy(text, &length, sizeof length), labels->pdata[i], length);
	}
	memcpy(array->elements, array->strings, labels->len * sizeof(ZfText));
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
		zf_segments_add(*share, member->offset + inside, segment.step, count);
		position += count;
	}
	return shares;
}

static ZfArray *part_of_member(const ZfArray *array, const ZfMember *member, const GArray *share)
{
	const ZfJoin *join = array->stored->join;
	g_autoptr(ZfIndices) along = zf_indices_new(share);
	ZfArray *part = zf_part_new(member->array);

	for (size_t axis = join->is_stack; axis < array->stored->rank; axis++)
		zf_part_set_indices(part, zf_member_axis(join, axis),
		                    axis == join->axis ? along : array->indices[axis], true);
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
