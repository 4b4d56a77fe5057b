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

/* Call when a file of a Zarr view is opened. Until then, no reader can be misled. */
void zf_frozen_shapes_note_reader(ZfFrozenShapes *shapes);

/* Whether a reader may be opening chunks in this folder, or below it. */
bool zf_frozen_shapes_have_reader(ZfFrozenShapes *shapes, const char *folder);

/*
 * Replaces `tile` with the one first given in this view, to an array of this path and rank. Fails
 * if the array's window no longer starts where it did, or its stores have moved, since no shape can
 * make up for that.
 */
bool zf_frozen_shapes_apply(ZfFrozenShapes *shapes, const char *folder, ZfPurpose purpose,
                            const ZfArray *array, const ZfRole *role, uint64_t *tile,
                            GError **error);
