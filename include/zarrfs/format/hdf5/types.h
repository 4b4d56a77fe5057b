/* The types and shapes of datasets and attributes. */
#pragma once

#include "zarrfs/format/hdf5/file.h"

#define ZF_UNLIMITED UINT64_MAX

typedef struct {
	ZfType type;   /* ZF_STRING has its elements in the global heap */
	uint64_t size; /* of an element as it is stored */
	bool is_enumeration, is_padded_with_spaces;
	bool is_list_of_references;
	const char *lack; /* unless `type` holds: what its values are, as in "compound values" */
} ZfDatatype;

ZfDatatype zf_datatype_parse(const ZfHdf5 *file, ZfSlice message);

typedef struct {
	size_t rank; /* if it is past ZF_MAX_RANK, only the count is set */
	uint64_t shape[ZF_MAX_RANK], most[ZF_MAX_RANK];
	uint64_t count; /* of elements; 0 for a rank of 0 if it is HDF5's "null" */
} ZfDataspace;

ZfDataspace zf_dataspace_parse(const ZfHdf5 *file, ZfSlice message);
