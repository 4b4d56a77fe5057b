/* A stack of arrays that are joined themselves, as an ensemble's members are over the years. */
#pragma once

#include "zarrfs/array/joined.h"

/*
 * As zf_joined_new() along a new first dimension, but the `array` of each of the join's members is
 * a whole array of any kind, or NULL, and has no orientation.
 */
ZfArray *zf_layered_new(const ZfArray *like, const ZfJoin *join, GError **error);
