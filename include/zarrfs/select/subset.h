/* Holds a selection against a dataset. The result is a dataset of parts; docs/selections.md. */
#pragma once

#include "zarrfs/array/part.h"
#include "zarrfs/select/selection.h"
#include "zarrfs/select/uses.h"

/* The selection's group and variables, with the arrays that those need. */
ZfDataset *zf_dataset_select(const ZfDataset *dataset, const ZfSelection *selection,
                             GError **error);

/* The array at a path such as "surface/t2m", or a usage error that suggests one. */
const ZfArray *zf_find_variable(const ZfDataset *dataset, const char *path, GError **error);

/* The same, or the coordinate that a word such as "time" stands for. */
const ZfArray *zf_find_variable_meant(const ZfDataset *dataset, const char *path, GError **error);

/* Applies the selection's steps, which blocks for coordinates in the search's first pass. */
bool zf_dataset_narrow(ZfDataset *subset, const ZfSelection *selection, ZfSearch *search,
                       GError **error);
