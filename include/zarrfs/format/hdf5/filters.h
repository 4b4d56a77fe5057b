/* HDF5's filters, as the codecs of Zarr that undo them. */
#pragma once

#include "zarrfs/format/hdf5/file.h"

/*
 * A list with a codec for each filter, in the order in which they were applied. One that zarrfs
 * does not decode has a name that says so.
 */
cJSON *zf_filters_parse(ZfSlice message);
