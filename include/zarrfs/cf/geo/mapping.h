/* From the attributes of CF's grid mappings to PROJ. */
#pragma once

#include "zarrfs/base/json.h"

/* A PROJ string in metres, or NULL if the projection is unknown or lacks a parameter. */
char *zf_mapping_to_proj(const cJSON *attributes);
