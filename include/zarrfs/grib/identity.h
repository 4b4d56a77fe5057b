/* What a field is of. It takes only the sections before the data. */
#pragma once

#include "zarrfs/base/json.h"
#include "zarrfs/grib/keys.h"

/* All but its grid. It looks up no names, since that takes ecCodes far longer. */
bool zf_identify_field(codes_handle *message, ZfGribField *field, GError **error);

/*
 * Its members are:
 *
 *   name, level_type, statistic, variant   words for a variable's name; the last two may be empty
 *   attributes                             of the variable
 *   level                                  those of a coordinate
 *   is_named_alike                         present if its other levels have the same name
 */
cJSON *zf_name_field(const codes_handle *message);
