/* Which stores an array's values come from, where each begins, and how the values are written. */
#pragma once

#include "zarrfs/cf/role.h"

typedef struct {
	uint64_t form; /* a digest of the type, the packing, the units and the marks of gaps */
	bool is_joined;
	size_t count;
	uint64_t stores[]; /* in order: a digest of each one's name and start */
} ZfProvenance;

/* To be freed with g_free(). */
ZfProvenance *zf_provenance_new(const ZfArray *array, const ZfRole *role);

/*
 * Whether a reader with the earlier metadata still reads rightly. What the writer of a single store
 * does to it is no concern of ours: that reader would meet the same on the store itself.
 */
bool zf_provenance_continues(const ZfProvenance *before, const ZfProvenance *now);
