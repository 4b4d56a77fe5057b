/* Coordinate reference systems, from the ways in which stores name them to CF's grid mappings. */
#pragma once

#include "zarrfs/base/json.h"

typedef struct {
	cJSON *mapping;      /* the attributes of its grid mapping; NULL if it is not understood */
	const char *failure; /* and then why */
	enum { ZF_CRS_OTHER, ZF_CRS_GEOGRAPHIC, ZF_CRS_PROJECTED } kind;
	char *units; /* of projected axes, or NULL */
} ZfCrs;

/* For one thread. */
typedef struct ZfCrsTable ZfCrsTable;

ZfCrsTable *zf_crs_table_new(void);
void zf_crs_table_free(ZfCrsTable *table);

/* Lets PROJ's memory go, until it is needed again. */
void zf_crs_table_close_proj(ZfCrsTable *table);

/* The definition that these attributes give, with a code in one spelling; or NULL. */
char *zf_crs_definition(const cJSON *attributes);

/* The same from attributes of no convention, such as `epsg`. It can tell two grids apart. */
char *zf_crs_informal_definition(const cJSON *attributes);

/* Whether two definitions are known to mean one system. Without PROJ, only equal texts are. */
bool zf_crs_table_are_same(ZfCrsTable *table, const char *one, const char *other);

/* Owned by the table. */
const ZfCrs *zf_crs_table_get(ZfCrsTable *table, const char *definition);
