/*
 * The chunk shapes that a mount's Zarr views have shown. Any thread may call in.
 *
 * A Zarr reader keeps the metadata and opens each chunk by its path, so after a refresh it reads
 * new files by the old description. They must therefore keep their shape, even as the array grows.
 * Nothing tells when such a reader has ended, so a shape is frozen only when one comes, and for
 * good.
 */
#pragma once

#include "zarrfs/base/memory.h"
#include "zarrfs/shape/shape.h"

typedef struct ZfFrozenShapes ZfFrozenShapes;

/* Those of all datasets add to one `total`, and have one limit. */
ZfFrozenShapes *zf_frozen_shapes_new(ZfMemory *memory, atomic_size_t *total);
void zf_frozen_shapes_free(ZfFrozenShapes *shapes);

/* Whether a reader may be opening chunks in this folder, or below it. */
bool zf_frozen_shapes_have_reader(ZfFrozenShapes *shapes, const char *folder);

/* An array, in the Zarr view of one purpose in a folder. */
typedef struct {
	const char *folder;
	ZfPurpose purpose;
	const ZfArray *array;
	const ZfRole *role;
} ZfShownArray;

/*
 * Replaces `tile` with the one that is frozen in this view, for an array of this path and rank.
 * Fails if the array's window no longer starts where it did, or its stores have moved, since no
 * shape can make up for that.
 */
bool zf_frozen_shapes_apply(ZfFrozenShapes *shapes, const ZfShownArray *shown, uint64_t *tile,
                            GError **error);

/* Call before a reader sees it. Also fails if another tile is frozen, or there is no room. */
bool zf_frozen_shapes_freeze(ZfFrozenShapes *shapes, const ZfShownArray *shown,
                             const uint64_t *tile, GError **error);
