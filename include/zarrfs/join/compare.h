/*
 * Whether the inputs of a variable have the same values. A large one is compared by a sample: the
 * cells of the first input's first, middle and last chunk, so that every node decides alike.
 */
#pragma once

#include "zarrfs/join/input.h"

bool zf_is_compared_whole(const ZfJoinInput *input);

/* Starts to load what zf_find_differing() needs first. */
void zf_prefetch_compared(const GPtrArray *inputs, const ZfValues *values);

/* Keeps that going, for a caller that has got to the input `n`. */
void zf_prefetch_beyond(const GPtrArray *inputs, guint n, const ZfValues *values);

/* Blocks. Sets `other` to an input whose values are not those of the first, or to NULL. */
bool zf_find_differing(const GPtrArray *inputs, const ZfValues *values, const ZfJoinInput **other,
                       GError **error);
