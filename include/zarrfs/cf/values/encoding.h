/* How a file shows an array's elements. But for the fractions of times, it is exact or an error. */
#pragma once

#include "zarrfs/cf/time/rescaling.h"
#include "zarrfs/cf/values/masking.h"

#define ZF_DEFAULT_FILL 0x1.ep122 /* netCDF's 9.96921e36, of float and double */

typedef struct {
	ZfType from, to;
	ZfRescaling time;
	ZfMarks marks; /* which are not rescaled */
	ZfValidRange range;

	bool unifies_gaps; /* every mark, NaN and what is not valid are shown as `fill` */
	bool fill_is_new;  /* so that a stored value equal to it would be masked by mistake */
	ZfNumber fill;
} ZfEncoding;

/* Whether unifying gaps is all that it does. If so, `masking` is set to do that. */
bool zf_encoding_only_masks(const ZfEncoding *encoding, ZfMasking *masking);

/* `out` may be `in` if the two types have one size. */
bool zf_encode(const ZfEncoding *encoding, void *out, const void *in, size_t count, GError **error);
