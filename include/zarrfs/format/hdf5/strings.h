/* Datasets of strings of any length. Those lie in the global heap, so the header holds them all. */
#pragma once

#include "zarrfs/format/hdf5/dataset.h"
#include "zarrfs/format/header.h"

bool zf_are_few_strings(const ZfHdf5Dataset *dataset);

/* As zf_add_hdf5_variable(). `variable` has all but its chunks. */
void zf_add_hdf5_strings(ZfHdf5 *file, ZfDraft *draft, ZfHdf5Dataset *dataset,
                         const ZfScannedVariable *variable);
