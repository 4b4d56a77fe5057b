/* Where a chunk's bytes are: under a key of their own, in a shard, or by a reference. No I/O. */
#pragma once

#include "zarrfs/locate/locator.h"

/* Starts as zeros. */
typedef struct {
	ZfStore *store;
	ZfFetch fetch;   /* the object and the range; with a version if an index gave the range */
	uint64_t object; /* its number in the array; for a manifest, of one that it describes */
	char separator;  /* in its key */
	ZfFetch whole;   /* for a table: the fetch of all of its chunk, without the strings */

	ZfReference *reference; /* to the object, if the array has references */
	char *content;          /* a version for these very bytes, if they can never change */
	GBytes *bytes;          /* with ZF_INLINE */
	ZfBlockId index;        /* with ZF_NEEDS_INDEX: a shard's index, or a manifest */
} ZfLocation;

void zf_location_clear(ZfLocation *location);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfLocation, zf_location_clear)

/* Such a chunk has no sections, and is not kept as it is stored: see ZfReference. */
static inline bool zf_location_is_odd(const ZfLocation *location)
{
	return location->reference && location->reference->is_odd;
}

typedef enum { ZF_LOCATED, ZF_INLINE, ZF_NEEDS_INDEX, ZF_KNOWN_ABSENT, ZF_BAD_INDEX } ZfLocated;

/*
 * For a chunk or an index. `index` is NULL at first, and after each ZF_NEEDS_INDEX the block that
 * the location names. For a manifest, the caller has set the location's `object`.
 */
ZfLocated zf_locate(const ZfArray *array, ZfBlockId id, const ZfBlock *index, ZfLocation *location,
                    GError **error);
ZfBlockId zf_shard_index_id(const ZfArray *array, const ZfLocation *location);

/* These narrow the location of a chunk. */
void zf_locate_table(const ZfArray *array, ZfLocation *location);
ZfLocated zf_locate_section(ZfBlockId id, const ZfBlock *table, ZfLocation *location,
                            GError **error);

/* Says what was there. If nothing was and it may lie under another key, goes on to that: true. */
bool zf_locate_again(const ZfArray *array, ZfLocation *location, bool was_found);

/* Fails an answer that is not what a reference expects, and gives it the version of `content`. */
void zf_location_verify(const ZfArray *array, const ZfLocation *location, ZfFetched *fetched);

/* For messages: the object's key, and the file that a reference has led to. */
char *zf_location_name(const ZfArray *array, ZfBlockId id, const ZfLocation *location);

/* What the name of a cached copy must depend on, beside the store, the key and the range. */
char *zf_location_state(const ZfArray *array, const ZfLocation *location);

GBytes *zf_decode_located(const ZfArray *array, ZfBlockId id, const ZfLocation *location,
                          GBytes *stored, ZfMemory *memory, GError **error);
