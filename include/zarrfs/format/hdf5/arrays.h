/* HDF5's fixed and extensible arrays, which newer files have as indexes of chunks. */
#pragma once

#include "zarrfs/format/hdf5/file.h"

/* For each element that has been given room. */
typedef void ZfVisitElement(void *context, uint64_t number, ZfSlice element);

void zf_walk_fixed_array(const ZfHdf5 *file, uint64_t address, ZfVisitElement *visit,
                         void *context);
void zf_walk_extensible_array(const ZfHdf5 *file, uint64_t address, ZfVisitElement *visit,
                              void *context);
