/* Where a chunk's bytes are: under a key of their own, or in a shard. No I/O. */
#pragma once

#include "zarrfs/locate/locator.h"

/* Starts as zeros. */
typedef struct {
	ZfStore *store;
	ZfFetch fetch;   /* the object and the range; with a version if an index gave the range */
	uint64_t object; /* its number in the array */
	char separator;  /* in its key */
} ZfLocation;

void zf_location_clear(ZfLocation *location);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfLocation, zf_location_clear)

typedef enum { ZF_LOCATED, ZF_NEEDS_INDEX, ZF_KNOWN_ABSENT, ZF_BAD_INDEX } ZfLocated;

/*
 * For a chunk or an index. `index` is NULL at first, and after ZF_NEEDS_INDEX the block of
 * zf_index_id(). Whatever the answer, the location names an object for messages.
 */
ZfLocated zf_locate(const ZfArray *array, ZfBlockId id, const ZfBlock *index, ZfLocation *location,
                    GError **error);
ZfBlockId zf_index_id(ZfBlockId chunk, const ZfLocation *location);

/* Says what was there. If nothing was and it may lie under another key, goes on to that: true. */
bool zf_locate_again(const ZfArray *array, ZfLocation *location, bool was_found);

/* What decodes the bytes that were located. */
const ZfChain *zf_codecs_of(const ZfArray *array, ZfBlockId id);
