/*
 * An array as a netCDF variable: its type, its attributes and how its values are shown.
 *
 * docs/mapping.md gives the rules. Unless the options say `as_stored`, a variable is translated
 * until CDO, NCO, GDAL and ncview all take it to mean what the store does.
 */
#pragma once

#include "zarrfs/cf/attributes.h"
#include "zarrfs/cf/values/encoding.h"
#include "zarrfs/cf/values/marks.h"

#define ZF_MAX_NETCDF_RANK (ZF_MAX_RANK + 1) /* fixed-length text adds a dimension */

typedef struct {
	double nan_fill; /* the mark of reals that have no finite one; NaN to leave them so */
	char *time_unit; /* or NULL */
	ZfFillChoice fill;
	bool as_stored, round_times;
} ZfCfOptions;

typedef struct {
	const char *name;
	const ZfArray *array;
	const ZfRole *role;
	ZfEncoding encoding;
	ZfType type; /* a number, ZF_CHAR or ZF_STRING */
	size_t rank;
	const struct ZfDimension *dimensions[ZF_MAX_NETCDF_RANK];
	GPtrArray *attributes;
	ZfNotes notes, warnings; /* while it is translated */
} ZfVariable;

/* Sets an attribute that has to be of the variable's type. */
static inline void zf_variable_set(ZfVariable *variable, const char *name, const ZfNumber *numbers,
                                   size_t count)
{
	zf_attributes_set_numbers(variable->attributes, name, variable->type, numbers, count)
	        ->follows_variable = true;
}

static inline const ZfAttribute *zf_variable_get(const ZfVariable *variable, const char *name)
{
	return zf_attributes_find(variable->attributes, name);
}
