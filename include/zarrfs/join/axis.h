/* How the values of a coordinate line up, where they differ between the stores. */
#pragma once

#include "zarrfs/join/input.h"

/* The union of the values, in order. */
typedef struct {
	uint64_t length;
	GHashTable *indices; /* the ZfIndices of each store's values in it, by its input's array */
	bool is_interleaved; /* some store's are no range */
} ZfJoinedAxis;

/*
 * Blocks. Stores may share values, as those of different variables do, but only dates may
 * interleave. Adds a note for each gap in time.
 */
ZfJoinedAxis *zf_joined_axis_new(const GPtrArray *inputs, const ZfJoiner *joiner, GError **error);
void zf_joined_axis_free(void *axis);
