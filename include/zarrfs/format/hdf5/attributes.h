/* The attributes of a group or a dataset, from its header or its heap. */
#pragma once

#include "zarrfs/format/hdf5/file.h"
#include "zarrfs/format/header.h"

/*
 * An object for the draft, which gets a note on those that are left out. `scales`, which may be
 * NULL, gets an address for each dimension that DIMENSION_LIST gives one.
 */
cJSON *zf_attributes_read(ZfHdf5 *file, const GArray *object, ZfDraft *draft, const char *label,
                          uint64_t scales[ZF_MAX_RANK]);
