/*
 * Tools read all of a group's coordinates when they open a file, each after the other. Loading them
 * together, once the first is read, saves a round trip for each. Any thread may call in.
 */
#pragma once

#include "zarrfs/engine/engine.h"
#include "zarrfs/zarr/dataset.h"

typedef struct ZfAxes ZfAxes;

/* Borrows the dataset. */
ZfAxes *zf_axes_new(const ZfDataset *dataset);
void zf_axes_free(ZfAxes *axes);

void zf_axes_notice_read(ZfAxes *axes, ZfEngine *engine, const ZfArray *array);
