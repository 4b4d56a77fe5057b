/* Other names for a subset's variables and dimensions, in all its groups and attributes. */
#pragma once

#include "zarrfs/array/dataset.h"

/* Each table leads from old names to new ones, which the parts borrow. All change at once. */
bool zf_rename(ZfDataset *subset, GHashTable *variables, GHashTable *dimensions, GError **error);
