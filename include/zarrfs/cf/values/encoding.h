/*
 * How stored elements become shown ones: those of a file, or of a joined array. But for unpacking
 * and the fractions of times, it is exact or an error. With only its types set, it keeps each
 * value.
 */
#pragma once

#include "zarrfs/cf/time/rescaling.h"
#include "zarrfs/cf/values/masking.h"

/* The steps are in the order in which they are taken. */
typedef struct ZfEncoding {
	ZfType from, to;
	ZfMarks marks;
	ZfValidRange range;
	ZfRescaling time;
	bool unpacks;
	bool rounds; /* what it unpacks, to a float */
	ZfPacking packing;
	ZfTimeUnits from_units, to_units; /* dates are counted anew if the second has a unit */

	bool unifies_gaps; /* every mark, NaN and what is not valid are shown as `fill` */
	bool fill_is_new;  /* so that a stored value equal to it would be masked by mistake */
	ZfNumber fill;
} ZfEncoding;

static inline ZfEncoding zf_encoding_unchanged(ZfType type)
{
	return (ZfEncoding){ .from = type, .to = type };
}

/* Whether unifying gaps is all that it does. If so, `masking` is set to do that. */
bool zf_encoding_only_masks(const ZfEncoding *encoding, ZfMasking *masking);

/* `out` may be `in` if the two types have one size. */
bool zf_encode(const ZfEncoding *encoding, void *out, const void *in, size_t count, GError **error);

/* What a stored element means: NaN for a gap, and with `from_units`, nanoseconds from `origin`. */
ZfNumber zf_encoding_read(const ZfEncoding *encoding, const void *element, ZfInstant origin);
