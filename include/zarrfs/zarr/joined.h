/*
 * A joined array shows the arrays of several stores, its *members*, end to end along one dimension.
 * Views and selections take it for a stored array. It has no chunks of its own: its grid only tells
 * how to shape tiles.
 */
#pragma once

#include "zarrfs/zarr/array.h"

typedef struct {
	const ZfArray *array;                  /* stored; or NULL for a stretch that no store has */
	uint64_t start, count;                 /* in the joined array */
	uint64_t offset;                       /* of its first index that is shown */
	const struct ZfConversion *conversion; /* see cf/conversion.h; or NULL */
} ZfMember;

typedef struct ZfJoin {
	size_t axis;
	bool is_stack; /* the members lack that dimension */
	size_t count;
	ZfMember members[];
} ZfJoin;

/* The members leave no gap. It borrows what they point to. */
ZfJoin *zf_join_new(size_t axis, bool is_stack, const GArray *members);

const ZfMember *zf_join_member_at(const ZfJoin *join, uint64_t index);

/* The dimension that a member has for one of the joined array's, which is not that of a stack. */
static inline size_t zf_member_axis(const ZfJoin *join, size_t axis)
{
	return axis - (join && join->is_stack);
}

/*
 * Takes the join. `like` gives the name, the path, the node, the type, the fill and the members'
 * dimensions, and the array borrows the node and the dimensions. `stacked` names a stack's own.
 */
ZfArray *zf_joined_new(const ZfArray *like, ZfJoin *join, const char *stacked, GError **error);

/* The coordinate of a stack. It borrows the name. */
ZfArray *zf_labels_new(const char *name, const GPtrArray *labels);

/* A part of each stored array that an array shows anything of. One that is not joined has one. */
GPtrArray *zf_stored_parts(const ZfArray *array);
