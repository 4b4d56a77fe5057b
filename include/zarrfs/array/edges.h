/*
 * How one dimension is cut into chunks or shards: runs of cells of equal length. A regular grid has
 * one run. The last run goes on for ever. Immutable, and freed with g_free().
 */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
	uint64_t index, start, length;
} ZfCell;

typedef struct {
	size_t count;
	ZfCell runs[]; /* the first cell of each */
} ZfEdges;

ZfEdges *zf_edges_regular(uint64_t length);
ZfEdges *zf_edges_copy(const ZfEdges *edges);

/* From a GArray of ZfCell, to which zf_edges_append() has added. */
ZfEdges *zf_edges_new(const GArray *runs);

/* Adds, from `start` on, the cells that `count` elements from `first` lie in, cut to those. */
void zf_edges_append(GArray *runs, uint64_t start, const ZfEdges *edges, uint64_t first,
                     uint64_t count);

/* The run that holds an element. `end` gets the start of the next one, or UINT64_MAX. */
const ZfCell *zf_edges_run_at(const ZfEdges *edges, uint64_t element, uint64_t *end);

ZfCell zf_edges_at(const ZfEdges *edges, uint64_t element);
ZfCell zf_edges_nth(const ZfEdges *edges, uint64_t index);

/* The cells that so many elements take. */
uint64_t zf_edges_count(const ZfEdges *edges, uint64_t extent);

uint64_t zf_edges_longest(const ZfEdges *edges);
