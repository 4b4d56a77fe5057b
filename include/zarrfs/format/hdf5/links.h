/* What a group holds, in any of the three ways that HDF5 has for that. */
#pragma once

#include "zarrfs/format/hdf5/file.h"

typedef struct {
	char *name;
	uint64_t address; /* ZF_NO_ADDRESS for a link by name, into this file or another */
	bool is_external;
	uint64_t order; /* in which they were made, or 0 */
} ZfLink;

bool zf_is_group(const ZfHdf5 *file, const GArray *object);

/* A GArray of ZfLink, in their order, and else by name. */
GArray *zf_links_read(const ZfHdf5 *file, const GArray *object);
