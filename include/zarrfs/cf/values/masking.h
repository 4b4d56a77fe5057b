/* Gives all the gaps among some numbers one value, at the speed of a copy. */
#pragma once

#include <math.h>

#include "zarrfs/array/type.h"

#define ZF_MOST_MARKS 32
#define ZF_DEFAULT_FILL 0x1.ep122 /* netCDF's 9.96921e36, of float and double */

/* Stored values that stand for a gap. NaN always does, and is not listed. */
typedef struct {
	size_t count;
	ZfNumber values[ZF_MOST_MARKS];
} ZfMarks;

/* The stored values that are valid. Starts as zeros, which allow all. */
typedef struct {
	bool is_bounded, has_hole;
	ZfNumber least, most;
	ZfNumber hole_after, hole_before; /* what lies strictly between them is not valid */
} ZfValidRange;

/* The same in the bits of one type, so that a short run of elements costs no conversion. */
typedef struct ZfMasking {
	void (*copy)(const struct ZfMasking *masking, void *to, const void *from, size_t size);
	uint64_t fill, least, most, hole_after, hole_before;
	size_t mark_count; /* at least one */
	uint64_t marks[ZF_MOST_MARKS];
} ZfMasking;

bool zf_marks_have(const ZfMarks *marks, ZfNumber number);

/* False if there is no room. */
bool zf_marks_add(ZfMarks *marks, ZfNumber number);

static inline bool zf_range_masks(const ZfValidRange *range)
{
	return range->is_bounded || range->has_hole;
}

/* False for NaN too. */
bool zf_is_valid(const ZfValidRange *range, ZfNumber number);

/*
 * Whether a stored number stands for no value: it is a mark, is not valid, or is what xarray and
 * libnetcdf write for a missing one with no attribute. `range` may be NULL. Searches ask this of
 * millions of numbers, so it makes no call for an array that has neither.
 */
static inline bool zf_is_gap(const ZfMarks *marks, const ZfValidRange *range, ZfNumber number)
{
	return isnan(number) || number == ZF_DEFAULT_FILL || number == ZF_NOT_A_TIME ||
	       (marks->count > 0 && zf_marks_have(marks, number)) ||
	       (range && zf_range_masks(range) && !zf_is_valid(range, number));
}

/* For an integer type, float or double, which holds the fill and the marks. */
void zf_masking_init(ZfMasking *masking, ZfType type, const ZfMarks *marks,
                     const ZfValidRange *range, ZfNumber fill);

/* Copies `size` bytes of elements, with the fill in place of each gap. `to` may be `from`. */
void zf_mask(const void *masking, void *to, const void *from, size_t size);
