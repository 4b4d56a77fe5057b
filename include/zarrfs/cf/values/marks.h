/* How a store marks the gaps in an array, under the conventions of its format and of CF. */
#pragma once

#include "zarrfs/cf/values/encoding.h"
#include "zarrfs/cf/values/fill_value.h"
#include "zarrfs/cf/values/packing.h"

/* The one value that xarray or netCDF would take for the `_FillValue`. */
bool zf_find_mask(const ZfArray *array, ZfFillChoice choice, ZfNumber *mask);

/* Every mark, in the value type and that one first. False if there are too many to hold. */
bool zf_find_marks(const ZfArray *array, const ZfRole *role, ZfFillChoice choice, ZfMarks *marks);

/* What those marks have made of the fill_value, of an array of numbers. */
ZfFillMeaning zf_find_fill_meaning(const ZfArray *array, const ZfRole *role, ZfFillChoice choice);

/* Whether an attribute of this name says how elements are packed, or which of them are gaps. */
bool zf_is_encoding_attribute(const char *name);
