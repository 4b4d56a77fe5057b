/* The stored chunks that some elements of an array or a part lie in, as a grid of their own. */
#pragma once

#include "zarrfs/array/array.h"

typedef struct {
	const ZfArray *stored;
	ZfIndices *along[ZF_MAX_RANK]; /* for each stored dimension, an index in each chunk */
	uint64_t shape[ZF_MAX_RANK], count;
} ZfChunkSet;

/* `box` is in the array's own dimensions, or NULL for all of it. */
ZfChunkSet zf_chunk_set_of(const ZfArray *array, const ZfBox *box);
void zf_chunk_set_clear(ZfChunkSet *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfChunkSet, zf_chunk_set_clear)

uint64_t zf_count_chunks(const ZfArray *array, const ZfBox *box);

/* A chunk's index along one dimension of the stored grid. */
uint64_t zf_chunk_set_index(const ZfChunkSet *set, size_t axis, uint64_t position);

/* The number that the stored array has for the set's nth chunk, in row-major order. */
uint64_t zf_chunk_set_nth(const ZfChunkSet *set, uint64_t n);
