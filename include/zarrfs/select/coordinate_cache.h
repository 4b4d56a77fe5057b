/*
 * The coordinates that a mount's selections have loaded, so that those of one coordinate share the
 * loading and the check of its order. Any thread may call in.
 */
#pragma once

#include "zarrfs/array/dataset.h"
#include "zarrfs/base/account.h"
#include "zarrfs/select/coordinate.h"

typedef struct ZfCoordinateCache ZfCoordinateCache;

ZfCoordinateCache *zf_coordinate_cache_new(ZfMemory *memory, ZfAccount *account);
void zf_coordinate_cache_free(ZfCoordinateCache *cache);

/* One search's use of the cache. */
typedef struct {
	ZfCoordinateCache *cache;
	const ZfDataset *stored; /* whose coordinates it loads */
	const ZfValues *values;
	ZfCharge charge;
} ZfCoordinateLoader;

ZfCoordinateLoader zf_coordinate_loader_begin(ZfCoordinateCache *cache, const ZfDataset *stored,
                                              const ZfValues *values);
void zf_coordinate_loader_end(ZfCoordinateLoader *loader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfCoordinateLoader, zf_coordinate_loader_end)

/* Returns a reference. Blocks, unless the cache has it. */
ZfCoordinate *zf_coordinate_cache_get(ZfCoordinateLoader *loader, const ZfArray *array,
                                      const ZfInterpretation *interpretation, GError **error);

/* Drops the idle ones that do not fit in `room`. Returns the bytes of the idle ones that stay. */
size_t zf_coordinate_cache_sweep(ZfCoordinateCache *cache, size_t room);

/* Call before a stored dataset is freed. */
void zf_coordinate_cache_forget(ZfCoordinateCache *cache, const ZfDataset *stored);
