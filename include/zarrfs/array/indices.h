/*
 * The indices that a selection takes along one dimension, as a list of segments. A *position*
 * counts those that are taken. Immutable and counted, so any thread may share one.
 */
#pragma once

#include <stdbool.h>

#include "zarrfs/array/edges.h"

/* `count` indices, `step` apart and ascending. */
typedef struct {
	uint64_t start, step, count;
	uint64_t position; /* of its first */
} ZfSegment;

typedef struct {
	uint64_t length; /* in positions */
	size_t count;
	ZfSegment segments[];
} ZfIndices;

/* A GArray of ZfSegment. What is added joins the last segment if it continues that. */
GArray *zf_segments_new(void);
void zf_segments_add(GArray *segments, uint64_t start, uint64_t step, uint64_t count);

ZfIndices *zf_indices_new(const GArray *segments);

/* From `low` up to, but not including, `high`. */
ZfIndices *zf_indices_range(uint64_t low, uint64_t high);

ZfIndices *zf_indices_ref(ZfIndices *indices);
void zf_indices_unref(ZfIndices *indices);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfIndices, zf_indices_unref)

/* What is left of the segment that holds a position, from there on. */
ZfSegment zf_indices_from(const ZfIndices *indices, uint64_t position);

static inline uint64_t zf_indices_at(const ZfIndices *indices, uint64_t position)
{
	return zf_indices_from(indices, position).start;
}

/* The indices at some positions, in the order of those. */
ZfIndices *zf_indices_pick(const ZfIndices *indices, const ZfIndices *positions);

/*
 * One index in each chunk that they touch. It takes time by segments and not by chunks, and so may
 * name a chunk twice where one segment lies between the strides of another.
 */
ZfIndices *zf_indices_one_per_chunk(const ZfIndices *indices, const ZfEdges *edges);

/* Whether they ascend with no gap. */
bool zf_indices_are_range(const ZfIndices *indices);

/* Whether the shorter is how the longer begins. */
bool zf_indices_agree(const ZfIndices *a, const ZfIndices *b);

size_t zf_indices_footprint(const ZfIndices *indices);
