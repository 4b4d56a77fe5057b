/* The formats of files, and their scanners. No I/O. */
#pragma once

#include "zarrfs/format/image.h"

#define ZF_HOLD_NO_VALUES "" /* so that the maps have the places of all chunks */

/* These give a header (header.h). Their subject is NULL, or that. */
ZfScanner zf_scan_netcdf3, zf_scan_hdf5;

/* Gives a list of chunks (chunk_map.h). The subject is the text of a map's index. */
ZfScanner zf_scan_hdf5_index;

typedef struct {
	const char *name;     /* the `kind` of its headers */
	const char *title;    /* for users */
	const char *suffixes; /* that its files' names usually have, each followed by a space */
	bool (*is_shown_by)(const char *head, size_t size);
	ZfScanner *scan;
} ZfFileFormat;

/* These give NULL if there is none. */
const ZfFileFormat *zf_format_of_head(GBytes *head);
const ZfFileFormat *zf_format_named(const char *name);

/* Whether a name is one that such files usually have. */
bool zf_is_named_as_data_file(const char *name);
