/*
 * Some values of a stored array, as evidence of what its metadata means. They come from its first,
 * middle and last chunk, so every node and every selection gets the same ones.
 */
#pragma once

#include "zarrfs/cf/values.h"

void zf_sample_prefetch(const ZfArray *stored, const ZfValues *values);

/* Blocks. The distinct elements that are no gaps, as an ascending GArray of double. */
GArray *zf_sample_read(const ZfArray *stored, const ZfValues *values, GError **error);
