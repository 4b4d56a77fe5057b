/* Attributes that CDO and GDAL need in order to place what CF places already. */
#pragma once

#include "zarrfs/array/dataset.h"

/* For netCDF. The roles stay true of the subset, though its attributes no longer say them all. */
void zf_add_hints(ZfDataset *subset, GHashTable *roles);
