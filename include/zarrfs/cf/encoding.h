/* How a file shows an array's elements. Unless it `rounds`, it is exact or it is an error. */
#pragma once

#include "zarrfs/cf/calendar.h"
#include "zarrfs/zarr/type.h"

#define ZF_MOST_MARKS 32

/* Stored values that stand for a gap. NaN always does, and is not listed. */
typedef struct {
	size_t count;
	ZfNumber values[ZF_MOST_MARKS];
} ZfMarks;

/* A time is shown as (stored * multiply + add) / divide. Starts as zeros, which change nothing. */
typedef struct {
	int64_t months; /* if not 0, the stored unit is this many, and first becomes days */
	ZfInstant multiply, add, divide;
	bool rounds;
} ZfRescaling;

typedef struct {
	ZfType from, to;
	ZfRescaling time;
	ZfMarks marks; /* which are not rescaled */

	bool unifies_gaps; /* every mark, and NaN, is shown as `fill` */
	bool fill_is_new;  /* so that a stored value equal to it would be masked by mistake */
	bool has_range;    /* outside of which a value is shown as `fill` too */
	ZfNumber fill, least, most;

	bool absent_is_nan; /* in place of the array's fill_value */
} ZfEncoding;

bool zf_marks_have(const ZfMarks *marks, ZfNumber number);

/* False if there is no room. */
bool zf_marks_add(ZfMarks *marks, ZfNumber number);

/* Adds a further step to a rescaling that has at most multiplied. */
void zf_rescaling_append(ZfRescaling *time, ZfInstant multiply, ZfInstant add, ZfInstant divide);
bool zf_rescaling_changes(const ZfRescaling *time);

ZfInstant zf_common_divisor(ZfInstant a, ZfInstant b);

/* Has an encoding of NumPy times count in the unit returned. Weeks, months and years become days.
 */
const ZfTimeUnit *zf_count_numpy_time(ZfEncoding *encoding);

/* The stored element that an absent chunk is full of. */
const void *zf_absent_element(const ZfEncoding *encoding, const void *fill);

/* `out` may be `in` if the two types have one size. */
bool zf_encode(const ZfEncoding *encoding, void *out, const void *in, size_t count, GError **error);
