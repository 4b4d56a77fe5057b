/*
 * What a mount remembers of the dataset at a path while that is closed, and after it has been
 * removed. Records last as long as their table. Any thread may call in.
 */
#pragma once

#include "zarrfs/dataset/spec.h"
#include "zarrfs/view/zarr/frozen_shapes.h"

typedef struct {
	char *path;
	ZfDatasetStats stats;
	ZfFrozenShapes *frozen_shapes;
	_Atomic uint64_t refreshes;
	atomic_bool has_been_closed;
	ZfAccess access; /* the table's own */
} ZfDatasetRecord;

typedef struct ZfDatasetRecords ZfDatasetRecords;

ZfDatasetRecords *zf_records_new(ZfMemory *memory);
void zf_records_free(ZfDatasetRecords *records);

/* Makes it, if it is new. */
ZfDatasetRecord *zf_records_find(ZfDatasetRecords *records, const char *path,
                                 const ZfAccess *access);

/* Whether a Zarr view at this path, or below it, has been read. */
bool zf_records_have_zarr_readers(ZfDatasetRecords *records, const char *path);

/* Those below the root that the user is sure to be allowed to read, in the order of their paths. */
GPtrArray *zf_records_open_to(ZfDatasetRecords *records, uid_t user);
