/*
 * A joined array shows the arrays of several stores, its *members*, end to end along one dimension.
 * Views and selections take it for a stored array. It has no chunks of its own: its grid only tells
 * how to shape tiles.
 */
#pragma once

#include "zarrfs/zarr/array.h"

#define ZF_LACKED SIZE_MAX

typedef struct {
	const ZfArray *array;                  /* stored; or NULL for a stretch that no store has */
	uint64_t start, count;                 /* in the joined array */
	uint64_t offset;                       /* of its first index that is shown */
	const struct ZfConversion *conversion; /* see cf/conversion.h; or NULL */
	bool is_repeated; /* at each of its indices: it lacks that dimension, or has one index */
	const ZfText *strings; /* all of its values, if the joined array is of ZF_STRING */
} ZfMember;

typedef struct ZfJoin {
	size_t rank, axis;
	bool is_translated; /* it shows other numbers, or another type of them, than are stored */
	size_t count;
	ZfMember members[];
} ZfJoin;

/* The members leave no gap. It borrows what they point to. */
ZfJoin *zf_join_new(size_t rank, size_t axis, const GArray *members);

const ZfMember *zf_join_member_at(const ZfJoin *join, uint64_t index);

/* The dimension that a member's array has for one of the joined array's, or ZF_LACKED. */
static inline size_t zf_member_axis(const ZfJoin *join, const ZfArray *array, size_t axis)
{
	if (!join || array->rank == join->rank || axis < join->axis)
		return axis;
	return axis == join->axis ? ZF_LACKED : axis - 1;
}

/* The member's own index for one along the joined dimension. */
static inline uint64_t zf_member_index(const ZfMember *member, uint64_t index)
{
	return member->is_repeated ? 0 : index - member->start + member->offset;
}

/* zf_ravel() in a `shape` of a member's array, for an `index` with the joined array's dimensions.
 */
uint64_t zf_member_ravel(const ZfJoin *join, const ZfArray *array, const uint64_t *index,
                         const uint64_t *shape);

/*
 * Takes the join. `like` gives the name, the path, the node, the type, the fill and a member's
 * dimensions; `dimension` is the joined one. The array borrows the node and the dimensions.
 */
ZfArray *zf_joined_new(const ZfArray *like, ZfJoin *join, const char *dimension, GError **error);

/* Elements of ZF_STRING, in one block with their texts. */
ZfText *zf_texts_new(const GPtrArray *texts);

/* The coordinate of a stack. It borrows the name. */
ZfArray *zf_labels_new(const char *name, const GPtrArray *labels);

/* A part of each stored array that an array shows anything of. One that is not joined has one. */
GPtrArray *zf_stored_parts(const ZfArray *array);
