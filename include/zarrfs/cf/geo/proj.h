/* PROJ, which is optional and loaded on first use. It is kept off the network. */
#pragma once

#include "zarrfs/base/json.h"

typedef struct ZfProj ZfProj;

/* For one thread at a time. NULL if the library is not installed. */
ZfProj *zf_proj_new(void);
void zf_proj_free(ZfProj *proj);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfProj, zf_proj_free)

#define ZF_NO_PROJ "the library PROJ 8 or 9, which is not installed"

/*
 * From WKT, PROJJSON or a code such as "EPSG:32633", to PROJJSON that has its WKT as "wkt", and its
 * PROJ string, if there is one, as "proj". NULL if it is not known.
 */
cJSON *zf_proj_describe(ZfProj *proj, const char *definition);

/* Whether two such definitions put a cell in the same place. False if one is not known. */
bool zf_proj_are_equivalent(ZfProj *proj, const char *one, const char *other);

/* WKT for a definition, on the datum of a geographic system unless that is NULL; or NULL. */
char *zf_proj_with_datum(ZfProj *proj, const char *definition, const char *geographic);

/* Chooses the system for the next function. False if it is not known. */
bool zf_proj_use(ZfProj *proj, const char *definition);

/* From degrees east and north to its x and y, or back. What lies outside it becomes infinite. */
void zf_proj_project(ZfProj *proj, double *x, double *y, size_t count, bool is_inverse);
