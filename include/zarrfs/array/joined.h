/*
 * A joined array shows the arrays of several stores end to end along one dimension, as its members.
 * It has no chunks of its own: its grid only tells how to shape tiles.
 */
#pragma once

#include "zarrfs/array/member.h"

/*
 * Sets the array and the orientation of a member, for a join of this rank along this axis. `array`
 * is NULL or has one member, and may lack that axis.
 */
void zf_member_set_array(ZfMember *member, const ZfArray *array, size_t rank, size_t axis);

typedef struct {
	size_t rank, axis;
	const char *dimension; /* the name of that axis */
	const GArray *members; /* of ZfMember, which leave no gap */
} ZfJoin;

/*
 * `like` has a member's dimensions, and the members give the shape. It borrows what they point to.
 * It only copies the `fill`, and ignores `strings`.
 */
ZfArray *zf_joined_new(const ZfArray *like, const ZfJoin *join, GError **error);

/* A stored array with its dimensions in another order or direction, as a join of one member. */
ZfArray *zf_reoriented_new(const ZfArray *array, const ZfOrientation *orientation);
