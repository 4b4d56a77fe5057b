/* PROJ, which is optional and loaded on first use. It is kept off the network. */
#pragma once

#include "zarrfs/base/json.h"

typedef struct ZfProj ZfProj;

/* For one thread at a time. NULL if the library is not installed. */
ZfProj *zf_proj_new(void);
void zf_proj_free(ZfProj *proj);

/*
 * From WKT, PROJJSON or a code such as "EPSG:32633", to PROJJSON that has its WKT as "wkt", and its
 * PROJ string, if there is one, as "proj". NULL if it is not known.
 */
cJSON *zf_proj_describe(ZfProj *proj, const char *definition);

/* Whether two such definitions put a cell in the same place. False if one is not known. */
bool zf_proj_are_equivalent(ZfProj *proj, const char *one, const char *other);
