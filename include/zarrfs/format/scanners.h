/* The formats of files, and their scanners. No I/O. */
#pragma once

#include "zarrfs/format/image.h"

#define ZF_HOLD_NO_VALUES "" /* so that the maps have the places of all chunks */

#define ZF_MASK_CURE \
	"which zarrfs does not apply; gdalwarp -dstnodata GAP -ts COLUMNS ROWS makes a copy with gaps"

/* These give a header (header.h). Their subject is NULL, or that. */
ZfScanner zf_scan_netcdf3, zf_scan_hdf5, zf_scan_tiff;

/* Gives a list of chunks (chunk_map.h). The subject is the text of a map's index. */
ZfScanner zf_scan_hdf5_index;

typedef struct {
	const char *name;  /* the `kind` of its headers */
	const char *title; /* for users */
	const char *names; /* a regular expression for those that its files usually have */
	bool (*is_shown_by)(const char *head, size_t size);
	ZfScanner *scan;   /* NULL for GRIB, whose files are read together: container/grib/ */
	bool has_sidecars; /* GDAL's, which may overrule the file */
} ZfFileFormat;

/* These give NULL if there is none. */
const ZfFileFormat *zf_format_of_head(GBytes *head);
const ZfFileFormat *zf_format_named(const char *name);

/* The format whose files are usually named so, or NULL. */
const ZfFileFormat *zf_format_by_name(const char *name);
bool zf_is_named_as_data_file(const char *name);
