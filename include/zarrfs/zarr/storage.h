/*
 * How a stored array's chunks lie in objects: their codecs, shards and keys. The functions take a
 * stored array, unless they say otherwise.
 */
#pragma once

#include "zarrfs/array/array.h"
#include "zarrfs/zarr/shard.h"

/* One of the two is set. */
typedef struct {
	ZfChain *chain;
	ZfSharding *sharding;
} ZfObjectCodecs;

/* A v3 list of codecs, for objects of this shape. It borrows the array's fill. */
bool zf_object_codecs_parse(const cJSON *list, const ZfArray *array, const uint64_t *shape,
                            ZfObjectCodecs *codecs, GError **error);

typedef struct ZfStorage {
	ZfObjectCodecs codecs;              /* of the largest chunk or shard */
	ZfEdges *object_edges[ZF_MAX_RANK]; /* may be left NULL for a regular grid */

	/* If the objects differ in shape, their codecs are set up for each shape as it is met. */
	const cJSON *rectilinear; /* the list of codecs, borrowed; or NULL for a regular grid */
	GMutex lock;
	GHashTable *codecs_by_shape;

	bool key_has_prefix;
	char separator;
	bool separator_is_assumed; /* old stores nest their keys without saying so */
} ZfStorage;

void zf_storage_free(ZfStorage *storage);

/* A stored array, which needs no Zarr document. Takes the storage; see array.h for `like`. */
ZfArray *zf_array_with_storage(const ZfArray *like, ZfStorage *storage, GError **error);

/* Of any array. NULL unless it has chunks of its own, and those in shards. */
static inline const ZfSharding *zf_array_sharding(const ZfArray *array)
{
	return zf_array_has_own_chunks(array) ? array->stored->storage->codecs.sharding : NULL;
}

/* Chunks and shards are numbered in row-major order. Finds a chunk's shard, and its place in it. */
void zf_array_find_shard(const ZfArray *array, uint64_t chunk, uint64_t *shard, uint64_t *entry);

/* Where one of its objects lies in their grid. */
void zf_array_object_index(const ZfArray *array, uint64_t object, uint64_t *index);

/* The codecs of its largest chunk. */
const ZfChain *zf_array_codecs(const ZfArray *array);

/* Those of one object, for any thread. False if they do not suit its shape. */
bool zf_array_object_codecs(const ZfArray *array, uint64_t object, ZfObjectCodecs *codecs,
                            GError **error);

/* The key of an object: a shard if the array has them, else a chunk. */
char *zf_array_key(const ZfArray *array, uint64_t object, char separator);

/* "AXIS:LENGTH;" for each axis along which the array ends inside an object. */
char *zf_array_edge(const ZfArray *array, uint64_t object);
