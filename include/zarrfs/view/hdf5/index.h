/*
 * A dataset's chunk index: a version 1 B-tree whose nodes are computed when they are read.
 *
 * Chunks are numbered in row-major order and lie a fixed stride apart, so every key and address is
 * arithmetic. The leaves come first in the file, then each higher level, and the root last.
 */
#pragma once

#include "zarrfs/view/file.h"
#include "zarrfs/view/model.h"

#define ZF_UNDEFINED UINT64_MAX /* HDF5's address of nothing */

typedef struct {
	size_t rank;
	uint64_t chunk[ZF_MAX_NETCDF_RANK], grid[ZF_MAX_NETCDF_RANK];
	uint64_t count, chunk_bytes;
	uint64_t start;        /* of the index */
	uint64_t data, stride; /* of the chunks */
	int deflate_level;     /* or 0 */
	const uint64_t *ends;  /* of compressed chunks, from `data`; in place of the stride */
} ZfIndex;

/* False if it would pass INT64_MAX. */
bool zf_index_size(const ZfIndex *index, uint64_t *size);

uint64_t zf_index_root(const ZfIndex *index);
ZfRegion zf_index_region(const ZfIndex *index);
