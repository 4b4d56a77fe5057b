/* How the values of a coordinate line up, where they differ between the stores. */
#pragma once

#include "zarrfs/select/join/copy.h"

/* The union of the values, in order. */
typedef struct {
	uint64_t length;
	GHashTable *starts; /* of each store's values in it, by its copy's array */
} ZfJoinedAxis;

/*
 * Blocks. Stores may share values, as those of different variables do, but their values must not
 * interleave. Adds a line to `notes` for each gap in time.
 */
ZfJoinedAxis *zf_joined_axis_new(const GPtrArray *copies, const ZfValues *values, GPtrArray *notes,
                                 GError **error);
void zf_joined_axis_free(void *axis);
