/* PROJ, which is optional and loaded on first use. It is kept off the network. */
#pragma once

#include "zarrfs/base/json.h"

typedef struct ZfProj ZfProj;

/* A coordinate reference system in three notations. `parameters` may be NULL. */
typedef struct {
	char *wkt, *parameters;
	cJSON *json;
} ZfProjCrs;

/* For one thread at a time. NULL if the library is not installed. */
ZfProj *zf_proj_new(void);
void zf_proj_free(ZfProj *proj);

/* From WKT, PROJJSON or a code such as "EPSG:32633". */
bool zf_proj_describe(ZfProj *proj, const char *definition, ZfProjCrs *crs);

/* Whether two such definitions put a cell in the same place. False if one is not known. */
bool zf_proj_are_equivalent(ZfProj *proj, const char *one, const char *other);

void zf_proj_crs_clear(ZfProjCrs *crs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfProjCrs, zf_proj_crs_clear)
