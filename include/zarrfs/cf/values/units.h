/*
 * Units of measure, as UDUNITS-2 reads them.
 *
 * That library has global state, so only this module calls it, under one lock. Any thread may call
 * in. The library's database is read when it is first needed, and kept.
 */
#pragma once

#include "zarrfs/cf/values/packing.h"

/*
 * Whether a number means the same in both, as in "m/s" and "m s-1". Units that the library does not
 * know are the same only if they are spelled alike. Fails if its database is not installed.
 */
bool zf_units_compare(const char *one, const char *other, bool *are_same, GError **error);

/* What turns a number in the one into a number in the other. A failure names both. */
bool zf_units_convert(const char *from, const char *to, ZfPacking *change, GError **error);
