/* One of HDF5's datasets, as its header describes it. */
#pragma once

#include "zarrfs/format/hdf5/chunk_index.h"

typedef enum { ZF_COMPACT, ZF_CONTIGUOUS, ZF_CHUNKED, ZF_VIRTUAL } ZfLayoutClass;

typedef struct {
	char *label; /* "group/name" */
	uint64_t address;
	cJSON *attributes, *filters;
	uint64_t scales[ZF_MAX_RANK]; /* the address of each dimension's, or ZF_NO_ADDRESS */
	const char *lack;             /* why it cannot be read, or NULL */

	ZfDatatype datatype;
	ZfSlice fill;         /* one element as it is stored; or no bytes, for zeros */
	bool is_never_filled; /* so that a chunk holds anything where it was not written */
	ZfLayoutClass layout;
	ZfSlice compact;
	ZfChunkIndex index; /* of any layout: the dataspace, and the address of the data */

	/* What netCDF makes of it: see dimensions.h. */
	const char *dimensions[ZF_MAX_RANK];
	bool is_hidden;
} ZfHdf5Dataset;

/* NULL if the object is no dataset. Takes the label; the attributes are the caller's to set. */
ZfHdf5Dataset *zf_hdf5_dataset_read(const ZfHdf5 *file, const GArray *object, char *label);
void zf_hdf5_dataset_free(void *data);
