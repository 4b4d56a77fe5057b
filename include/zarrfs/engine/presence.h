/*
 * Whether an array is still in its store. A deleted array's chunks are absent too, and must not
 * read as fill.
 *
 * The first absent chunk asks for the array's metadata, and the answer serves the others for a few
 * seconds. Any thread may call in, and no call blocks.
 */
#pragma once

#include "zarrfs/cache/cache.h"
#include "zarrfs/zarr/array.h"

typedef struct ZfPresence ZfPresence;

/* The cache forgets the absent chunks of an array that is found to be gone. */
ZfPresence *zf_presence_new(ZfCache *cache);

/* No check may be under way. */
void zf_presence_free(ZfPresence *presence);

/* Whether an absent chunk of this array may read as fill without a check. */
bool zf_presence_is_known(const ZfArray *array);

/* Without an error, the array is there. The error is borrowed. */
typedef void ZfPresenceDone(void *context, const GError *error);

/* Calls `done` once, perhaps before returning, and borrows the array until then. */
void zf_presence_check(ZfPresence *presence, const ZfArray *array, ZfPresenceDone *done,
                       void *context);
