/* A variable that several stores have, and that does not lie along the joined dimension. */
#pragma once

#include "zarrfs/select/join/join.h"

/* As opposed to a coordinate or a grid mapping. */
bool zf_copy_is_data(const ZfVariableCopy *copy);

/* Whether the values of its copies are compared. Those of others are taken to be the same. */
bool zf_is_compared(const GPtrArray *copies);

/* Blocks. Sets `differing` to a copy whose values differ from the first's, where that is allowed.
 */
bool zf_check_repeated(const GPtrArray *copies, const ZfJoinOptions *options,
                       bool has_joined_dimension, const ZfValues *values,
                       const ZfVariableCopy **differing, GError **error);
