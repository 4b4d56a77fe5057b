/*
 * An array whose values a selection has computed and holds in memory: longitudes in the other
 * convention, or the valid times of a forecast. It has no attributes, since its parts have them.
 */
#pragma once

#include "zarrfs/array/array.h"

/*
 * Has the path and the shape of `like`, a stored array, and borrows `dimensions`. Its elements are
 * for the caller to write.
 */
ZfArray *zf_derived_new(const ZfArray *like, const char *name, const char *const *dimensions,
                        ZfType type);
void zf_derived_free(ZfArray *array);

/* The v3 document of a plain array with no names, for any array that the store does not hold. */
cJSON *zf_plain_metadata(ZfType type, size_t rank, const uint64_t *shape, const uint64_t *chunk);
