/* Several stores as one dataset. docs/many-stores.md gives the rules. */
#pragma once

#include "zarrfs/cf/fill_value.h"
#include "zarrfs/select/join/copy.h"

typedef struct {
	const char *stack; /* the name of a new dimension, or NULL to join by coordinates */
	const char *time_dimension; /* or NULL */
	ZfFillChoice fill;
} ZfJoinOptions;

/*
 * Blocks, for coordinates. It puts the ZfJoinedStores in their order. Arrays that need no joining
 * move from their datasets to the new one, which those must outlive, as must the options' texts.
 */
ZfDataset *zf_join(GPtrArray *stores, const ZfJoinOptions *options, const ZfValues *values,
                   GError **error);
