/*
 * Where an array's elements come from. Along its `member_axis` it is cut into *members*, each of
 * which shows a stretch of one stored array, or of none. A stored array is its own only member.
 *
 * An array with a `layer_rank` is cut so for each *layer*: an index of so many first dimensions,
 * which no member has, counted in row-major order. One that `opens_late` has members whose stores
 * are opened when they are first needed.
 */
#pragma once

#include "zarrfs/array/array.h"

#define ZF_LACKED UINT8_MAX
#define ZF_MOST_LAYER_RANK 2

/* How the dimensions of an array lie in another that it shows. */
typedef struct {
	uint8_t axes[ZF_MAX_RANK]; /* the other's dimension for each, or ZF_LACKED */
	bool is_reversed[ZF_MAX_RANK];
} ZfOrientation;

typedef struct {
	const ZfArray
	        *array; /* stored; or NULL for a stretch that no store has, or that is not open */
	uint64_t start, count; /* along the member axis */
	uint64_t offset;       /* of its first index that is shown, once it is oriented */
	const struct ZfEncoding *encoding; /* of its elements into those shown; or NULL */
	/* From those into each stack around it, from the innermost. Each may be NULL. */
	const struct ZfEncoding *further[ZF_MOST_LAYER_RANK];
	bool is_repeated; /* at each of its indices: it lacks that dimension, or has one index */
	const ZfText *strings; /* all of its values, if they are shown as ZF_STRING */
	ZfOrientation orientation;

	/* In an array that opens late. */
	struct ZfOpener *opener; /* while it is not open */
	size_t store;            /* its number there */
	uint64_t address_digest;
} ZfMember;

/* Borrows the error. After a success, the array gives another member in that one's place. */
typedef void ZfOpened(void *context, const GError *error);

typedef struct ZfOpener {
	/* Never blocks, and may call `done` before it returns. Without that, there is no hurry. */
	void (*open)(struct ZfOpener *opener, size_t store, ZfOpened *done, void *context);
} ZfOpener;

static inline void zf_member_open(const ZfMember *member, ZfOpened *done, void *context)
{
	member->opener->open(member->opener, member->store, done, context);
}

/* The one at an index of the whole array, or at 0 for a scalar. It lasts as long as that array. */
const ZfMember *zf_array_member_at(const ZfArray *array, uint64_t layer, uint64_t index);

/* For each stretch of the member axis that an array or a part shows of one member. */
typedef void ZfVisitMember(void *context, const ZfMember *member, ZfSegment shown);
void zf_visit_members(const ZfArray *array, ZfVisitMember *visit, void *context);

/* Blocks. Opens the members that it shows anything of, up to so many. */
bool zf_open_members(const ZfArray *array, size_t most, GError **error);

/*
 * Writes a box of elements that lies in a member with no array. There are indices and a stride of
 * `to` for each dimension of the whole array.
 */
void zf_array_write(const ZfArray *array, const ZfSegment *indices, const int64_t *strides,
                    char *to);

/* All elements of a whole array that reads no chunks, to be freed with g_free(). */
void *zf_array_compute(const ZfArray *whole);

/* The member's own index for one along a dimension of the whole array. */
static inline uint64_t zf_member_index(const ZfArray *whole, const ZfMember *member, size_t axis,
                                       uint64_t index)
{
	if (axis == whole->member_axis)
		index = member->is_repeated ? 0 : index - member->start + member->offset;
	return member->orientation.is_reversed[axis]
	               ? member->array->shape[member->orientation.axes[axis]] - 1 - index
	               : index;
}

/* Puts a number for each dimension of the whole array in the order of the member's own. */
static inline void zf_member_reorder(const ZfArray *whole, const ZfMember *member,
                                     const uint64_t *numbers, uint64_t *own)
{
	for (size_t axis = 0; axis < whole->rank; axis++)
		if (member->orientation.axes[axis] != ZF_LACKED)
			own[member->orientation.axes[axis]] = numbers[axis];
}

/* A part of each stored array whose chunks an array shows anything of, as far as those are open. */
GPtrArray *zf_stored_parts(const ZfArray *array);

/* The same, but a member that is not open is taken to be like one that is. */
GPtrArray *zf_likely_parts(const ZfArray *array);
