/* The keys of a message that ecCodes has opened. */
#pragma once

#include <eccodes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/zarr/codecs/grib.h"

#define ZF_GRIB_MOST_POINTS (256 * ZF_MIB)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(codes_handle, codes_handle_delete)

/* Whether it is defined, and not marked as missing. */
bool zf_key_is_given(const codes_handle *message, const char *key);

/* These give 0, or an empty text, for a key that is not defined. */
double zf_key_number(const codes_handle *message, const char *key);
char *zf_key_text(const codes_handle *message, const char *key);

/* In any letter case. */
bool zf_key_is(const codes_handle *message, const char *key, const char *text);

/* Of a key that has a number for each point, such as "values". Gaps are NaN. */
double *zf_key_points(codes_handle *message, const char *key, size_t count, GError **error);

void zf_reverse_doubles(double *values, size_t count);
