/* Which arrays are latitudes and longitudes by their names and attributes, and which are a pair. */
#pragma once

#include "zarrfs/array/dataset.h"

/* 'X' for a longitude, 'Y' for a latitude, and otherwise 0. degrees.h says what its values are. */
char zf_geographic_axis(const ZfArray *array);

/* The same for an axis of any horizontal grid: projected or rotated too. */
char zf_grid_axis(const ZfArray *axis);

/* The longitude of the group that belongs to a latitude, or the reverse; or NULL. */
const ZfArray *zf_find_other_half(const ZfGroup *group, const ZfArray *array);

/* The group of the dataset that holds the array, or NULL. */
const ZfGroup *zf_group_of(const ZfDataset *dataset, const ZfArray *array);

bool zf_have_same_dimensions(const ZfArray *a, const ZfArray *b);
