/* Gives units to latitudes and longitudes that have none, since CDO knows them by nothing else. */
#pragma once

#include "zarrfs/zarr/dataset.h"

/* Each change gets a line. */
void zf_degrees_add_units(ZfDataset *subset, GHashTable *roles, GPtrArray *notes);
