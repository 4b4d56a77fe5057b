/* Fill values, to and from the many ways in which metadata spells them. */
#pragma once

#include "zarrfs/zarr/data_type.h"

/* One little-endian element, to be freed with g_free(). NULL gives zf_type_default_fill(). */
void *zf_fill_parse(const cJSON *value, ZfType type, GError **error);

cJSON *zf_fill_to_json(const void *element, ZfType type);

/* xarray writes a real _FillValue in a v3 store as the base64 of a little-endian double. */
bool zf_fill_from_base64(const cJSON *value, ZfNumber *number);
cJSON *zf_fill_to_base64(ZfNumber number);
