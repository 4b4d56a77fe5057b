/* An ordinary netCDF file of a view directory: no holes, and perhaps compressed. */
#pragma once

#include "zarrfs/tree/operation.h"

/* Any `file` names the view whose format and chunks it gets. Level 0 does not compress. */
cJSON *zf_export_arguments(const char *file, uint64_t deflate_level);

/* Blocks, to lay the file out. The total is its size before compression. */
ZfOperation *zf_export_start(const ZfQuestion *question, GError **error);
