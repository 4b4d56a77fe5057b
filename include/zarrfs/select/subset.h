/* Holds a selection against a dataset. The result is a dataset of parts; docs/selections.md. */
#pragma once

#include "zarrfs/select/selection.h"
#include "zarrfs/shape/tiling.h"
#include "zarrfs/zarr/dataset.h"
#include "zarrfs/zarr/part.h"

/* The selection's group and variables, with the arrays that those need. */
ZfDataset *zf_subset_new(const ZfDataset *dataset, const ZfSelection *selection, GError **error);

/* The array at a path such as "surface/t2m", or a usage error that suggests one. */
const ZfArray *zf_find_variable(const ZfDataset *dataset, const char *path, GError **error);

/*
 * Applies the selection's ranges, which blocks for coordinates. What they say is appended to
 * `found`, a GArray of ZfCut. Given that again, it loads nothing and cuts just as before.
 */
bool zf_subset_narrow(ZfDataset *subset, const ZfSelection *selection, const ZfValues *values,
                      GArray *found, GError **error);

/* Where an array has a dimension. */
typedef struct {
	const ZfGroup *group;
	ZfArray *array;
	size_t d;
	const ZfArray *coordinate; /* or NULL */
} ZfUse;

/* A GArray of ZfUse, in which an array's later dimensions come first; an error if there is none. */
GArray *zf_find_uses(const ZfDataset *dataset, const char *dimension, GError **error);

/* Cuts the array there, and keeps its attributes true. */
void zf_use_cut(const ZfUse *use, ZfCut cut);
