/* A *chunk map* says where a variable's chunks lie in its file. No I/O. */
#pragma once

#include "zarrfs/array/array.h"
#include "zarrfs/base/memory.h"

typedef struct {
	uint64_t chunk; /* first, to search by */
	uint64_t offset;
	uint32_t size;    /* 0 for a chunk that was never written */
	uint32_t skipped; /* a bit for each filter that was not applied to it */
} ZfChunkPlace;

/* Takes a GArray of ZfChunkPlace, and makes a *list* of it. NULL if it has a chunk twice. */
GBytes *zf_chunk_list_new(GArray *places);

/* For scanners: maps as a header has them. */

/* The elements lie in row-major order; with a `record_size`, each first index that far on. */
cJSON *zf_map_of_range(uint64_t offset, uint64_t record_size);

/* With `contents`, the header holds the chunks itself, and the offsets are in that. */
cJSON *zf_map_of_list(GBytes *list, GBytes *contents);

/* Of a variable that is one chunk. */
cJSON *zf_map_of_contents(const void *contents, size_t size);

/* The list has to be read from the index that this describes. */
cJSON *zf_map_of_index(const cJSON *index);

/* Immutable. */
typedef struct {
	uint64_t offset, record_size;
	GBytes *list, *contents; /* or NULL */
	char *index;             /* as JSON; or NULL */
} ZfChunkMap;

ZfChunkMap *zf_chunk_map_parse(const cJSON *json);
void zf_chunk_map_free(ZfChunkMap *map);

/* If the map has an index, `list` is what was read from that. */
ZfChunkPlace zf_chunk_map_find(const ZfChunkMap *map, GBytes *list, const ZfArray *array,
                               uint64_t chunk);

/*
 * Decodes a chunk that the codecs of its .zarray do not describe: it has skipped some filters, or
 * is the short last one of a range.
 */
GBytes *zf_decode_odd_chunk(const cJSON *metadata, uint32_t skipped, GBytes *stored,
                            ZfMemory *memory, GError **error);
