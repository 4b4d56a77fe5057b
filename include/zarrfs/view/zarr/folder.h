/* The dataset as an uncompressed Zarr store in which every chunk exists. */
#pragma once

#include "zarrfs/view/view.h"
#include "zarrfs/view/zarr/frozen_shapes.h"

/* The view borrows the dataset's arrays. */
ZfView *zf_zarr_view_new(const ZfDataset *dataset, GHashTable *roles, ZfFrozenShapes *frozen_shapes,
                         ZfPurpose purpose, const ZfViewOptions *options, GError **error);

/* Call before any file of such a view is opened. Until then, no reader can be misled. */
bool zf_zarr_view_freeze(ZfView *view, GError **error);
