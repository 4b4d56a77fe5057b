/* The dataset as an uncompressed Zarr store in which every chunk exists. */
#pragma once

#include "zarrfs/view/view.h"
#include "zarrfs/view/zarr/frozen_shapes.h"

/* The view borrows the dataset's arrays. */
ZfView *zf_zarr_view_new(const ZfDataset *dataset, GHashTable *roles, ZfFrozenShapes *frozen_shapes,
                         ZfPurpose purpose, const ZfViewOptions *options, GError **error);

/* Call before any file of such a view is opened. Until then, no reader can be misled. */
bool zf_zarr_view_freeze(ZfView *view, GError **error);

/* One of the last two is NULL. */
typedef void ZfVisitZarrEntry(void *context, const char *path, const GString *contents,
                              const ZfTiling *tiling);

/* Visits each file that has contents, and the folder of each array whose chunks have none. */
void zf_zarr_view_visit(const ZfView *view, ZfVisitZarrEntry *visit, void *context);

char *zf_zarr_chunk_name(const ZfView *view, const ZfTiling *tiling, uint64_t tile);
