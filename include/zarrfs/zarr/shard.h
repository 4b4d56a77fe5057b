/* Shards: many chunks in one object, with an index of where each lies. */
#pragma once

#include "zarrfs/zarr/codec.h"

typedef struct {
	uint64_t chunk[ZF_MAX_RANK];
	uint64_t grid[ZF_MAX_RANK]; /* chunks along each side of a shard */
	uint64_t count;
	ZfChain *chunk_codecs, *index_codecs;
	uint64_t index_size; /* as stored */
	bool index_leads;
} ZfSharding;

/* `shard` gives the type, shape and fill of a whole shard. */
ZfSharding *zf_sharding_new(const cJSON *settings, const ZfForm *shard, GError **error);
void zf_sharding_free(ZfSharding *sharding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfSharding, zf_sharding_free)

/* The limit on a shard that is read whole. */
uint64_t zf_shard_most_bytes(const ZfSharding *sharding);

/* Looks a chunk up in a decoded index. An absent chunk has a length of 0. */
bool zf_shard_locate(const ZfSharding *sharding, GBytes *index, uint64_t number, uint64_t *offset,
                     uint64_t *length, GError **error);

GBytes *zf_shard_decode(const ZfSharding *sharding, const ZfForm *shard, GBytes *stored,
                        ZfMemory *memory, GError **error);
