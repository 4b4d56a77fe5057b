/* For encoding.c: makes reals of many numbers at once, with NaN for their gaps. */
#pragma once

#include "zarrfs/cf/values/encoding.h"

/* Whether the result is the same as it would be one by one. */
bool zf_can_unpack_quickly(const ZfEncoding *encoding);
void zf_unpack_quickly(const ZfEncoding *encoding, char *out, const char *in, size_t count);
