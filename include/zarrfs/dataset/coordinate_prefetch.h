/*
 * Tools read all of a group's coordinates when they open a file, each after the other. Loading them
 * together, once the first is read, saves a round trip for each. Any thread may call in.
 */
#pragma once

#include "zarrfs/array/dataset.h"
#include "zarrfs/engine/engine.h"

/* A table from each coordinate to its group's, for the caller to unref. Borrows the dataset. */
GHashTable *zf_coordinate_prefetch_new(const ZfDataset *dataset);

void zf_coordinate_prefetch_notice_read(GHashTable *sets, const ZfArray *array,
                                        const ZfValues *values);
