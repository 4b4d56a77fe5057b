/*
 * Tools read all of a group's coordinates when they open a file, each after the other. Loading them
 * together, once the first is read, saves a round trip for each. Any thread may call in.
 */
#pragma once

#include "zarrfs/array/dataset.h"
#include "zarrfs/engine/engine.h"

typedef struct ZfCoordinatePrefetch ZfCoordinatePrefetch;

/* Borrows the dataset. */
ZfCoordinatePrefetch *zf_coordinate_prefetch_new(const ZfDataset *dataset);
void zf_coordinate_prefetch_free(ZfCoordinatePrefetch *prefetch);

void zf_coordinate_prefetch_notice_read(ZfCoordinatePrefetch *prefetch, ZfEngine *engine,
                                        uid_t user, const ZfArray *array);
