/* How a file shows an array's elements. Every conversion is exact, or it is an error. */
#pragma once

#include "zarrfs/zarr/type.h"

typedef struct {
	ZfType from, to;

	/* For times. 0 stands for 1, and `missing` passes through unscaled. */
	int64_t multiply, divide;
	bool months_to_days; /* since 1970, after multiplying */
	bool has_missing;
	ZfNumber missing;

	bool fills_nan;
	double nan_fill;
} ZfEncoding;

bool zf_encoding_is_plain(const ZfEncoding *encoding);

/* `out` may be `in` if the two types have one size. */
bool zf_encode(const ZfEncoding *encoding, void *out, const void *in, size_t count, GError **error);
