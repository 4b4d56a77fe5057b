#include "zarrfs/array/joined.h"

#include "zarrfs/array/kind.h"
#include "zarrfs/base/error.h"

#define MOST_STRINGS 20000000

typedef struct {
	ZfArray array;
	ZfMember *members;
	size_t count;
} Joined;

static int locate(const void *index, const void *item)
{
	const ZfMember *member = item;
	uint64_t at = *(const uint64_t *)index;

	return at < member->start ? -1 : at - member->start >= member->count;
}

static const ZfMember *member_at(const ZfArray *array, uint64_t layer, uint64_t index)
{
	const Joined *joined = (const Joined *)array;

	return bsearch(&index, joined->members, joined->count, sizeof(ZfMember), locate);
}

static void write_gap(const ZfArray *array, const ZfSegment *indices, ZfCopy *copy, char *to)
{
	zf_copy(copy, to, array->fill);
}

static void clear(ZfArray *array)
{
	g_free(((Joined *)array)->members);
}

static const ZfArrayKind kind = {
	.size = sizeof(Joined),
	.member_at = member_at,
	.write = write_gap,
	.clear = clear,
};

/* The dimension that an array in a join's order has for one of the joined array's. */
static uint8_t own_dimension(const ZfArray *array, size_t rank, size_t joined, size_t axis)
{
	if (array->rank == rank || axis < joined)
		return axis;
	return axis == joined ? ZF_LACKED : axis - 1;
}

void zf_member_set_array(ZfMember *member, const ZfArray *array, size_t rank, size_t axis)
{
	const ZfMember *inner = array ? zf_array_member_at(array, 0, 0) : NULL;

	member->array = inner ? inner->array : NULL;
	for (size_t n = 0; n < MIN(rank, ZF_MAX_RANK); n++) {
		uint8_t d = inner ? own_dimension(array, rank, axis, n) : ZF_LACKED;

		member->orientation.axes[n] = d == ZF_LACKED ? d : inner->orientation.axes[d];
		member->orientation.is_reversed[n] =
		        d != ZF_LACKED && inner->orientation.is_reversed[d];
	}
}

static const ZfMember *nth_member(const ZfJoin *join, guint n)
{
	return &g_array_index(join->members, ZfMember, n);
}

static ZfEdges *edges_along_join(const ZfJoin *join, const ZfMember *usual)
{
	g_autoptr(GArray) runs = g_array_new(false, false, sizeof(ZfCell));
	g_autofree ZfEdges *steps = zf_edges_regular(1);

	for (guint n = 0; n < join->members->len; n++) {
		const ZfMember *member = nth_member(join, n),
		               *like = member->array ? member : usual;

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

	for (guint n = 0; n < join->members->len; n++) {
		const ZfMember *member = nth_member(join, n);

		if (member->array && (!longest || member->count > longest->count))
			longest = member;
	}
	g_assert(longest);
	return longest;
}

static ZfArray *new_without_members(const ZfArray *like, const ZfJoin *join, GError **error)
{
	const ZfMember *last = nth_member(join, join->members->len - 1),
	               *usual = longest_member(join);
	g_autofree ZfEdges *along = edges_along_join(join, usual);
	ZfArray whole = { .name = like->name,
		          .path = like->path,
		          .node = like->node,
		          .type = like->type,
		          .rank = join->rank,
		          .fill = g_memdup2(like->fill, like->type.size),
		          .states_fill = like->states_fill,
		          .is_translated = like->is_translated,
		          .is_georeferenced = like->is_georeferenced };

	whole.dimensions[join->axis] = join->dimension;
	whole.shape[join->axis] = last->start + last->count;
	whole.edges[join->axis] = along;
	for (size_t axis = 0; axis < join->rank; axis++) {
		if (axis == join->axis)
			continue;
		whole.dimensions[axis] =
		        like->dimensions[own_dimension(like, join->rank, join->axis, axis)];
		whole.shape[axis] = usual->array->shape[usual->orientation.axes[axis]];
		whole.edges[axis] = usual->array->edges[usual->orientation.axes[axis]];
	}
	return zf_array_new(&kind, &whole, error);
}

static bool has_other_chunks(const ZfArray *array, const ZfMember *member, size_t axis)
{
	size_t d = member->orientation.axes[axis];

	if (member->orientation.is_reversed[axis] &&
	    member->array->shape[d] % member->array->chunk[d] != 0)
		return true;
	return axis != array->member_axis && member->array->chunk[d] != array->chunk[axis];
}

/* Tiles may cut the chunks of a member that has others. */
static void note_other_chunks(Joined *joined)
{
	ZfArray *array = &joined->array;

	for (const ZfMember *member = joined->members; member < joined->members + joined->count;
	     member++)
		for (size_t axis = 0; member->array && axis < array->rank; axis++)
			if (has_other_chunks(array, member, axis))
				array->phase[axis] = ZF_IRREGULAR;
}

static void gather_strings(ZfArray *array)
{
	uint64_t at[ZF_MAX_RANK], own[ZF_MAX_RANK];

	array->strings = g_new(ZfText, MAX(zf_array_size(array), 1));
	for (uint64_t n = 0; n < zf_array_size(array); n++) {
		zf_unravel(array->rank, n, array->shape, at);

		const ZfMember *member = member_at(array, 0, at[array->member_axis]);

		for (size_t axis = 0; axis < array->rank; axis++)
			at[axis] = zf_member_index(array, member, axis, at[axis]);
		zf_member_reorder(array, member, at, own);
		array->strings[n] = member->array
		                            ? member->strings[zf_ravel(member->array->rank, own,
		                                                       member->array->shape)]
		                            : "\0\0\0\0";
	}
}

ZfArray *zf_joined_new(const ZfArray *like, const ZfJoin *join, GError **error)
{
	if (join->rank > ZF_MAX_RANK)
		return zf_fail_null(error, UNSUPPORTED,
		                    "it would have more dimensions than the limit of %d",
		                    ZF_MAX_RANK);

	g_autoptr(ZfArray) array = new_without_members(like, join, error);
	Joined *joined = (Joined *)array;

	if (!array)
		return NULL;
	array->member_axis = join->axis;
	joined->count = join->members->len;
	joined->members = g_memdup2(join->members->data, joined->count * sizeof(ZfMember));
	note_other_chunks(joined);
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
	return zf_joined_new(&like,
	                     &(ZfJoin){ .rank = array->rank,
	                                .dimension = like.dimensions[0],
	                                .members = members },
	                     NULL);
}
