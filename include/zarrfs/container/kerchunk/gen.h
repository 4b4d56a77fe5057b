/* The "gen" list of a Kerchunk set, which describes many references by a formula. */
#pragma once

#include "zarrfs/container/kerchunk/table.h"

bool zf_kerchunk_generate(ZfKerchunkTable *table, const cJSON *list, GHashTable *templates,
                          GError **error);
