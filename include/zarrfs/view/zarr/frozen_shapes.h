/*
 * The chunk shapes that a mount's Zarr views have shown. Any thread may call in.
 *
 * A Zarr reader keeps the metadata and opens each chunk by its path, so after a refresh it reads
 * new files by the old description. They must therefore keep their shape, even as the array grows.
 */
#pragma once

#include "zarrfs/base/memory.h"
#include "zarrfs/shape/shape.h"

typedef struct ZfFrozenShapes ZfFrozenShapes;

ZfFrozenShapes *zf_frozen_shapes_new(ZfMemory *memory);
void zf_frozen_shapes_free(ZfFrozenShapes *shapes);

/*
 * Replaces `tile` with the one first given in this view, to an array of this path and rank. Fails
 * if the array's window no longer starts where it did, since no shape can make up for that.
 */
bool zf_frozen_shapes_apply(ZfFrozenShapes *shapes, const char *folder, ZfPurpose purpose,
                            const ZfArray *array, uint64_t *tile, GError **error);
