/*
 * An array whose values are in memory: longitudes in the other convention, the valid times of a
 * forecast, or the labels of a stack.
 */
#pragma once

#include "zarrfs/array/array.h"

/* Takes the elements, which are row-major. */
ZfArray *zf_in_memory_new(const ZfArray *like, void *elements);

/*
 * For a selection's own values. Has the path and the shape of `source`, and borrows `dimensions`.
 * It has no attributes, since its parts have them.
 */
ZfArray *zf_derived_new(const ZfArray *source, const char *name, const char *const *dimensions,
                        ZfType type, void *elements);
