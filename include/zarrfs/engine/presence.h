/*
 * Whether an array is still in its store, as the mount knows it. A deleted array's chunks are
 * absent too, and must not read as fill; those of one that was written anew may mean other numbers.
 *
 * The first chunk that raises a doubt asks for the array's metadata, and the answer serves the
 * others for a few seconds. Any thread may call in, and no call blocks.
 */
#pragma once

#include "zarrfs/cache/cache.h"
#include "zarrfs/locate/locator.h"

typedef enum { ZF_NO_DOUBT, ZF_IS_ABSENT, ZF_IS_NEWER } ZfDoubt;

typedef struct ZfPresence ZfPresence;

/* The cache forgets the absent chunks of an array that is found to be gone. */
ZfPresence *zf_presence_new(ZfCache *cache, ZfThreadPool *threads);

/* No check may be under way. */
void zf_presence_free(ZfPresence *presence);

/* What has to be checked before this answer about a chunk or a shard is used. */
ZfDoubt zf_presence_doubt(const ZfArray *array, const ZfFetched *fetched);

/* Without an error, the doubt is settled. The error is borrowed. */
typedef void ZfPresenceDone(void *context, const GError *error);

/* Calls `done` once, perhaps before returning, and borrows the array until then. */
void zf_presence_check(ZfPresence *presence, const ZfArray *array, ZfDoubt doubt,
                       ZfPresenceDone *done, void *context);
