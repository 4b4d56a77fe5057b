/* The names of element types, in both Zarr formats. */
#pragma once

#include "zarrfs/array/type.h"

/* v3 names its types, codecs and the like by a string, or by an object with a "name". */
const char *zf_extension_name(const cJSON *extension);

/* A NumPy type string such as "<f4", or a plain name such as "float32". */
bool zf_type_parse(const char *text, ZfType *type, GError **error);
bool zf_type_parse_v3(const cJSON *data_type, ZfType *type, GError **error);
cJSON *zf_type_to_v2(ZfType type);
cJSON *zf_type_to_v3(ZfType type);
