/* How the layers below the engine get at an array's values. */
#pragma once

#include "zarrfs/array/array.h"
#include "zarrfs/cf/values/encoding.h"

typedef struct {
	/* Blocks for the whole of an array, row-major and encoded, to be freed with g_free(). */
	void *(*load)(void *context, const ZfArray *array, const ZfEncoding *encoding,
	              GError **error);
	void *context;

	/* Starts to load it, so that several arrays share their round trips. */
	void (*prefetch)(void *context, const ZfArray *array);
} ZfValues;

/* Blocks for the elements as they are stored. */
void *zf_load_unchanged(const ZfValues *values, const ZfArray *array, GError **error);

/* Blocks. The elements of an array of text in UTF-8, in row-major order. */
GPtrArray *zf_load_texts(const ZfValues *values, const ZfArray *array, GError **error);
