/* Whether the attributes of two of CF's grid mappings give the same projection. */
#pragma once

#include "zarrfs/base/json.h"

/*
 * The name of one in which they differ, or NULL. Either may be NULL, and then differs. If they
 * `stand_alone`, with no WKT beside them, a parameter that one lacks has its default there.
 */
const char *zf_find_other_parameter(const cJSON *one, const cJSON *other, bool stand_alone);
