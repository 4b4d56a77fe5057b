/* The shape of an array's chunks, which both formats write as a list of lengths. */
#pragma once

#include "zarrfs/array/array.h"

bool zf_parse_chunk_shape(const ZfArray *array, const cJSON *object, const char *key,
                          uint64_t *chunk, GError **error);

/* An item of a rectilinear grid's chunk_shapes, for a dimension of this length. */
ZfEdges *zf_parse_chunk_edges(const cJSON *item, uint64_t extent, GError **error);
