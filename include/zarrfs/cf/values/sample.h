/*
 * Some values of a stored array, as evidence of what its metadata means. They come from its first,
 * middle and last chunk, so every node and every selection gets the same ones.
 */
#pragma once

#include "zarrfs/cf/values/values.h"

void zf_sample_prefetch(const ZfArray *stored, const ZfValues *values);

/* Blocks. The distinct elements that are no gaps, as an ascending GArray of double. */
GArray *zf_sample_read(const ZfArray *stored, const ZfValues *values, GError **error);

/* A part that shows one chunk, a share from 0 to 1 along each dimension; or its last rows. */
ZfArray *zf_sample_chunk(const ZfArray *stored, const double *shares);

/* Blocks. Whether any element of the part is neither a gap nor what an absent chunk holds. */
bool zf_sample_has_value(const ZfArray *part, const ZfValues *values, bool *has_value,
                         GError **error);
