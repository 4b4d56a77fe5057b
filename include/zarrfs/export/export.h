/* A view directory as an ordinary netCDF file with no holes, as a table, or as a Zarr store. */
#pragma once

#include "zarrfs/tree/operation.h"

typedef enum { ZF_TO_NETCDF, ZF_TO_CSV, ZF_TO_ZARR } ZfExportFormat;

/* Any `file` names the view whose format and chunks it gets. Level 0 does not deflate. */
cJSON *zf_export_arguments(ZfExportFormat format, const char *file, uint64_t deflate_level);

/* Blocks, to lay it out. The total is its size before compression, or a table's rows. */
ZfOperation *zf_export_start(const ZfQuestion *question, GError **error);

/* A store's output is whole files: each is this, its path, a NUL and its contents. */
typedef struct {
	uint64_t path_size, size;
} ZfExportedFile;
