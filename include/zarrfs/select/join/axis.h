/* The values of a coordinate in several stores: whether they differ, and how they then line up. */
#pragma once

#include "zarrfs/select/join/copy.h"

/* Blocks. Sets `other` to a copy whose values are not those of the first, or to NULL. */
bool zf_find_differing(const GPtrArray *copies, const ZfValues *values,
                       const ZfVariableCopy **other, GError **error);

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
