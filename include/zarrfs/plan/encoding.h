/* How a file shows an array's elements. Every conversion is exact, or it is an error. */
#pragma once

#include "zarrfs/plan/calendar.h"
#include "zarrfs/zarr/type.h"

typedef struct {
	ZfType from, to;

	/* For times. 0 stands for 1, and the marks of missing data pass through unscaled. */
	int64_t multiply, divide;
	bool months_to_days; /* since 1970, after multiplying */
	size_t mark_count;
	ZfNumber marks[3];

	bool fills_nan;
	bool nan_fill_is_new; /* so that a stored value equal to it would be masked by mistake */
	double nan_fill;
} ZfEncoding;

/*
 * Has an encoding of NumPy times count in the unit returned.
 * Weeks, months and years become days.
 */
const ZfTimeUnit *zf_count_numpy_time(ZfEncoding *encoding);

/* `out` may be `in` if the two types have one size. */
bool zf_encode(const ZfEncoding *encoding, void *out, const void *in, size_t count, GError **error);
