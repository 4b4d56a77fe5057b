/*
 * A repository's configuration as JSON. Format 1 keeps it in YAML, where a tag becomes an object
 * with one member, and format 2 in FlexBuffers. Only maps and text are kept, with truth values as
 * text; all else is null.
 */
#pragma once

#include "zarrfs/base/json.h"

#define ZF_MAX_ICECHUNK_CONFIG (16 * ZF_MIB)

cJSON *zf_icechunk_config_from_yaml(const void *text, size_t size, GError **error);
cJSON *zf_icechunk_config_from_flexbuffer(const void *data, size_t size, GError **error);
