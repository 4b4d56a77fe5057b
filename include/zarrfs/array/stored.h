/* A stored array has chunks of its own, which the engine loads and caches. */
#pragma once

#include "zarrfs/array/array.h"

/*
 * Takes the storage (zarr/storage.h), which says how the chunks are named and decoded. The array's
 * `locator` (locate/locator.h) is attached later, and freed with g_free().
 */
ZfArray *zf_stored_new(const ZfArray *like, struct ZfStorage *storage, GDestroyNotify free_storage,
                       GError **error);
