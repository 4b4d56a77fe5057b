/*
 * The coordinates that selections have loaded, so that those of one coordinate share the loading
 * and the check of its order. It holds as much as the budget allows idle views. Any thread may call
 * in.
 */
#pragma once

#include "zarrfs/base/memory.h"
#include "zarrfs/select/coordinate.h"

typedef struct ZfCoordinateCache ZfCoordinateCache;

/* For the arrays of one generation. */
ZfCoordinateCache *zf_coordinate_cache_new(ZfMemory *memory);
void zf_coordinate_cache_free(ZfCoordinateCache *cache);

/* Returns a reference. Blocks, unless the cache has it. */
ZfCoordinate *zf_coordinate_cache_get(ZfCoordinateCache *cache, const ZfArray *array,
                                      const ZfInterpretation *interpretation,
                                      const ZfValues *values, GError **error);
