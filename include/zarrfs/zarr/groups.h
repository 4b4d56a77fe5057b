/* Makes the groups and arrays that a store's documents describe. */
#pragma once

#include "zarrfs/array/dataset.h"
#include "zarrfs/zarr/hierarchy.h"

/* The hierarchy must outlast it. One bare array becomes a group that holds it as "data". */
ZfDataset *zf_dataset_parse(const ZfHierarchy *hierarchy);
