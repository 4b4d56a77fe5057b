/* The shapes of virtual chunks. docs/views.md gives the rules and their reasons. */
#pragma once

#include "zarrfs/cf/role.h"
#include "zarrfs/shape/tiling.h"

#define ZF_DEFAULT_CHUNK_SIZE (16 * ZF_MIB)
#define ZF_LARGEST_CHUNK_SIZE (4 * ZF_GIB - ZF_MIB)
#define ZF_WHOLE_DIMENSION UINT64_MAX

typedef enum { ZF_DATA, ZF_MAPS, ZF_SERIES, ZF_NATIVE } ZfPurpose;

typedef struct {
	GHashTable *chunks; /* a dimension's name to a uint64_t length; NULL without --chunks */
	double ratio;       /* --chunk-ratio, or 0 */
	uint64_t chunk_size;
} ZfShapeOptions;

static inline bool zf_shapes_are_chosen(const ZfShapeOptions *options)
{
	return options->chunks || options->ratio > 0;
}

/* "time=2160,lat=20,lon=-1". Adds to `*chunks`, which may be NULL at first. */
bool zf_parse_chunks(const char *text, GHashTable **chunks, GError **error);

bool zf_parse_ratio(const char *text, double *ratio, GError **error);

/* `element_size` is that of the array as it is shown. Fails for a chunk of 4 GiB or more. */
bool zf_choose_shape(const ZfArray *array, const ZfRole *role, size_t element_size,
                     ZfPurpose purpose, const ZfShapeOptions *options, uint64_t *tile,
                     GError **error);

/* An array of strings is always one tile. */
bool zf_choose_tiling(const ZfArray *array, const ZfRole *role, const ZfEncoding *encoding,
                      ZfPurpose purpose, const ZfShapeOptions *options, ZfTiling *tiling,
                      GError **error);
