/*
 * Whether the copies of a variable have the same values. A large one is compared by a sample: the
 * cells of the first copy's first, middle and last chunk, so that every node decides alike.
 */
#pragma once

#include "zarrfs/join/copy.h"

bool zf_is_compared_whole(const ZfVariableCopy *copy);

/* Starts to load what zf_find_differing() needs first. */
void zf_prefetch_compared(const GPtrArray *copies, const ZfValues *values);

/* Keeps that going, for a caller that has got to the copy `n`. */
void zf_prefetch_beyond(const GPtrArray *copies, guint n, const ZfValues *values);

/* Blocks. Sets `other` to a copy whose values are not those of the first, or to NULL. */
bool zf_find_differing(const GPtrArray *copies, const ZfValues *values,
                       const ZfVariableCopy **other, GError **error);
