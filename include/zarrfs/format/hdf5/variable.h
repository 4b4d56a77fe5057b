/* A dataset as a variable of the header: its chunks, or the values that the header holds. */
#pragma once

#include "zarrfs/format/hdf5/dataset.h"
#include "zarrfs/format/header.h"

/* Its dimensions must have been found. Takes its attributes, or else says why it is left out. */
void zf_add_hdf5_variable(ZfHdf5 *file, ZfDraft *draft, ZfHdf5Dataset *dataset);
