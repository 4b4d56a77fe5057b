/* The rows of one Parquet file of a Kerchunk set, decoded so that any can be looked up. */
#pragma once

#include "zarrfs/container/kerchunk/value.h"

GBytes *zf_kerchunk_rows_decode(const char *key, GBytes *file, ZfMemory *memory, GError **error);

/* A row with neither a URL nor bytes stands for an absent chunk. The URL is `*url`, to be freed. */
bool zf_kerchunk_rows_get(GBytes *rows, uint64_t row, ZfKerchunkValue *value, char **url,
                          GError **error);
