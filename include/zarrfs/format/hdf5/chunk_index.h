/* The index of a dataset's chunks, of any of HDF5's six kinds. */
#pragma once

#include "zarrfs/format/hdf5/types.h"

/* As the layout of a dataset numbers them. */
typedef enum {
	ZF_OLD_TREE_INDEX,
	ZF_SINGLE_CHUNK,
	ZF_IMPLICIT_INDEX,
	ZF_FIXED_ARRAY_INDEX,
	ZF_EXTENSIBLE_ARRAY_INDEX,
	ZF_NEW_TREE_INDEX,
} ZfIndexKind;

typedef struct {
	uint64_t kind, address;
	ZfDataspace space;
	uint64_t chunk[ZF_MAX_RANK], chunk_bytes;
	uint64_t shown[ZF_MAX_RANK]; /* the shape that numbers the chunks; it may be longer */
	uint64_t filter_count;
	uint64_t single_size, single_skipped; /* of a single chunk that is filtered */
	uint64_t has_plain_edges; /* chunks that reach past the dataset's end skip all filters */
} ZfChunkIndex;

/* A list of its chunks (chunk_map.h), or NULL. */
GBytes *zf_chunk_index_read(const ZfHdf5 *file, const ZfChunkIndex *index);

/* All that zf_scan_hdf5_index() needs to do that later. */
cJSON *zf_chunk_index_describe(const ZfHdf5 *file, const ZfChunkIndex *index);
