/*
 * A joined array shows the arrays of several stores, its *members*, end to end along one dimension.
 * Views and selections take it for a stored array. It has no chunks of its own: its grid only tells
 * how to shape tiles.
 */
#pragma once

#include "zarrfs/array/array.h"

#define ZF_LACKED UINT8_MAX

/* How the dimensions of an array lie in another that it shows. */
typedef struct {
	uint8_t axes[ZF_MAX_RANK]; /* the other's dimension for each, or ZF_LACKED */
	bool is_reversed[ZF_MAX_RANK];
} ZfOrientation;

typedef struct {
	const ZfArray *array;  /* stored; or NULL for a stretch that no store has */
	uint64_t start, count; /* in the joined array */
	uint64_t offset;       /* of its first index that is shown, once it is oriented */
	const struct ZfConversion *conversion; /* see cf/values/conversion.h; or NULL */
	bool is_repeated; /* at each of its indices: it lacks that dimension, or has one index */
	const ZfText *strings; /* all of its values, if the joined array is of ZF_STRING */
	ZfOrientation orientation;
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

/*
 * Sets the array and the orientation of a member, for a join of this rank along this axis. `array`
 * is NULL, stored, or from zf_reoriented_new(), and may lack that axis.
 */
void zf_member_set_array(ZfMember *member, const ZfArray *array, size_t rank, size_t axis);

/* The member's own index for one along a dimension of the joined array. */
static inline uint64_t zf_member_index(const ZfJoin *join, const ZfMember *member, size_t axis,
                                       uint64_t index)
{
	if (axis == join->axis)
		index = member->is_repeated ? 0 : index - member->start + member->offset;
	return member->orientation.is_reversed[axis]
	               ? member->array->shape[member->orientation.axes[axis]] - 1 - index
	               : index;
}

/* Puts a number for each dimension of the joined array in the order of the member's own. */
void zf_member_reorder(const ZfJoin *join, const ZfMember *member, const uint64_t *numbers,
                       uint64_t *own);

/*
 * Takes the join. `like` gives the name, the path, the node, the type, the fill and a member's
 * dimensions; `dimension` is the joined one. The array borrows the node and the dimensions.
 */
ZfArray *zf_joined_new(const ZfArray *like, ZfJoin *join, const char *dimension, GError **error);

/* A stored array with its dimensions in another order or direction, as a join of one member. */
ZfArray *zf_reoriented_new(const ZfArray *array, const ZfOrientation *orientation);

/* Elements of ZF_STRING, in one block with their texts. */
ZfText *zf_texts_new(const GPtrArray *texts);

/* The coordinate of a stack. It borrows the name. */
ZfArray *zf_labels_new(const char *name, const GPtrArray *labels);

/* A part of each stored array that an array shows anything of. One that is not joined has one. */
GPtrArray *zf_stored_parts(const ZfArray *array);
