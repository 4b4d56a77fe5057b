/*
 * The codecs of one array, as a chain from stored bytes to elements.
 *
 * A decoded chunk is always row-major and little-endian, and has exactly the size that the metadata
 * gives. A finished chain is immutable, and any thread may decode with it.
 */
#pragma once

#include "zarrfs/base/box.h"
#include "zarrfs/base/memory.h"
#include "zarrfs/zarr/data_type.h"

#define ZF_MAX_CHUNK_BYTES (2 * ZF_GIB - 1)

/* What the data is like between two codecs. */
typedef struct {
	ZfType type;
	size_t rank;
	uint64_t shape[ZF_MAX_RANK];
	const void *fill; /* NULL once a codec has changed what the values mean */
	uint64_t size;
	bool exact; /* if not, `size` is a limit */
	int format; /* of Zarr */
} ZfForm;

typedef struct {
	uint64_t offset, size;
} ZfSpan;

typedef struct ZfChain ZfChain;

/* Borrows `fill`. */
ZfChain *zf_chain_new(int format, ZfType type, size_t rank, const uint64_t *shape, const void *fill,
                      GError **error);
void zf_chain_free(ZfChain *chain);

/* Codecs are added in the order in which the writer applied them. */
bool zf_chain_add(ZfChain *chain, const char *name, const cJSON *settings, GError **error);
bool zf_chain_add_v3(ZfChain *chain, const cJSON *codecs, GError **error);

/* Checks that the chain ends in bytes. */
bool zf_chain_finish(const ZfChain *chain, GError **error);

const ZfForm *zf_chain_stored(const ZfChain *chain);
GBytes *zf_chain_decode(const ZfChain *chain, GBytes *stored, ZfMemory *memory, GError **error);

/* How the elements of a chunk are stored, if some of them can be had without the others. */
typedef struct {
	size_t rank, element_size;
	uint64_t chunk_bytes, shape[ZF_MAX_RANK];
	int64_t strides[ZF_MAX_RANK]; /* of each dimension, in the order in which it is stored */
	size_t swapped_word;          /* in bytes, or 0 */
	bool is_transposed, is_blosc;
} ZfChunkLayout;

/* NULL if a codec needs all of a chunk, as a checksum does. */
const ZfChunkLayout *zf_chain_layout(const ZfChain *chain);
