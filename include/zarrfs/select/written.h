/* Which run of a forecast was written last. Writers lengthen the axis before they fill it. */
#pragma once

#include "zarrfs/select/uses.h"

/*
 * Its index in `runs`, whose dimension has these uses. A run is written if a sample of its chunks
 * holds any value. Blocks.
 */
bool zf_find_last_written(const ZfDataset *subset, const GArray *uses, ZfCoordinate *runs,
                          const ZfValues *values, uint64_t *index, GError **error);
