/*
 * What a kind of array is made of. For the files of array/ that implement one: other code asks
 * through array.h and member.h, and so works with any kind.
 */
#pragma once

#include "zarrfs/array/member.h"

/* All but `clear` are asked of the whole array, never of a part. Any thread may call them. */
typedef struct ZfArrayKind {
	size_t size; /* of its own struct, which begins with the ZfArray */

	/* As zf_array_member_at(). NULL if none of its elements lie in chunks. */
	const ZfMember *(*member_at)(const ZfArray *array, uint64_t layer, uint64_t index);

	/*
	 * As zf_array_write(). `copy` has all but its `from_strides`, which are 0. NULL if all of
	 * its elements lie in chunks.
	 */
	void (*write)(const ZfArray *array, const ZfSegment *indices, ZfCopy *copy, char *to);

	/* Frees what its own struct holds, which may still be zeros. May be NULL. */
	void (*clear)(ZfArray *array);

	bool is_implied;
} ZfArrayKind;

/* The rest of the kind's struct is zeros. Fails only if the array is too large. */
ZfArray *zf_array_new(const ZfArrayKind *kind, const ZfArray *like, GError **error);

/* Gives an array the fields that a `like` has, but for the edges. It borrows them all. */
void zf_array_describe(ZfArray *array, const ZfArray *like);
