/* The index that lies beside a GRIB file: NOAA's .idx, which wgrib2 writes, or ECMWF's .index. */
#pragma once

#include <stdint.h>

#include "zarrfs/base/error.h"

#define ZF_UNTOLD INT64_MIN

/* One field. The times are as in ZfGribField. All but the run may be ZF_UNTOLD. */
typedef struct {
	char *signature; /* the rest of the line, which is the same in any other file */
	uint64_t offset;
	uint64_t length; /* up to the next message; 0 for the last, unless the index tells */
	uint32_t number; /* in its message */
	int64_t run, lead, start, member;
} ZfIndexLine;

/* A GArray of ZfIndexLine by offset. Fails unless it is the index of a whole file. */
GArray *zf_grib_index_parse(const char *text, size_t size, GError **error);
