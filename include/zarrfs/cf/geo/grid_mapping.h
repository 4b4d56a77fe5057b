/* From PROJJSON to CF's names, for the tools that read no WKT, such as Panoply. */
#pragma once

#include "zarrfs/cf/geo/crs.h"

/* Sets the kind and units, and adds to the mapping what CF has names for. */
void zf_grid_mapping_describe(ZfCrs *crs, const cJSON *projjson);
