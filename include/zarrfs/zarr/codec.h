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

bool zf_chain_decodes_sections(const ZfChain *chain);

/* How many bytes of this chunk are decoded together, or 0 if it is only decoded whole. */
uint64_t zf_chain_section_size(const ZfChain *chain, GBytes *stored);

/* Just these bytes of the chunk; or NULL if that takes decoding all of it, or fails. */
GBytes *zf_chain_decode_section(const ZfChain *chain, GBytes *stored, ZfSpan span,
                                ZfMemory *memory);
