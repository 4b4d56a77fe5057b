/* Arrays in memory, for the tests of the layers above. */
#pragma once

#include "zarrfs/array/array.h"

typedef struct {
	ZfArray *array;
	cJSON *attributes;
} MadeArray;

/* JSON with ' in place of ". */
cJSON *parse_json(const char *text);

/* The axis of a dimension "x". `values` may be NULL for zeros. */
MadeArray make_array(ZfType type, const double *values, size_t count, const char *attributes);

void clear_made_array(MadeArray *made);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MadeArray, clear_made_array)
