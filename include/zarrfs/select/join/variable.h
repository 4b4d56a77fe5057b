/* One joined array, from the stores' copies of a variable. */
#pragma once

#include "zarrfs/select/join/copy.h"

/* Where a copy begins along the joined dimension. */
typedef struct {
	const ZfVariableCopy *copy;
	uint64_t start;
} ZfPlacedCopy;

typedef struct {
	size_t axis;         /* of the copies, or 0 for a stack */
	const char *stacked; /* the name of a new first dimension, or NULL */
	uint64_t length;
	GArray *placed; /* ascending, and not empty */
} ZfJoinLayout;

/* Only coordinates may overlap. The dataset keeps what the array points to, and gets the notes. */
ZfArray *zf_join_variable(ZfDataset *dataset, const ZfJoinLayout *layout, GError **error);

/* Gives bounds the units of their own store's time, since the joined one may have others. */
void zf_keep_units_of_bounds(ZfArray *array, const ZfRole *role, ZfDataset *dataset);
