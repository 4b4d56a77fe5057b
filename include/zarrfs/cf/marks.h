/* How a store marks the gaps in an array, under the conventions of its format and of CF. */
#pragma once

#include "zarrfs/cf/encoding.h"
#include "zarrfs/cf/role.h"

/* Whether xarray can open the array: it names its dimensions, or says that it has none. */
bool zf_names_its_dimensions(const ZfArray *array);

/* The array's type, with the sign that its `_Unsigned` attribute gives it. */
ZfType zf_value_type(const ZfArray *array);

/* Makes `number` what the array would store for it, read as `type`. False if it cannot. */
bool zf_as_element(const ZfArray *array, ZfType type, ZfNumber *number);

/* The same for all the numbers of an attribute, as a GArray of ZfNumber; or NULL. */
GArray *zf_as_elements(const ZfArray *array, ZfType type, const cJSON *json);

/* The one value that xarray or netCDF would take for the `_FillValue`. */
bool zf_find_mask(const ZfArray *array, bool fill_is_data, ZfNumber *mask);

/* Every mark, in the value type and that one first. False if there are too many to hold. */
bool zf_find_marks(const ZfArray *array, const ZfRole *role, bool fill_is_data, ZfMarks *marks);

/* The number that an attribute such as `scale_factor` gives, however it is written. */
ZfNumber zf_attribute_or(const ZfArray *array, const char *name, ZfNumber otherwise);

/* Whether an absent chunk is a gap, where the store does not say what it holds. */
bool zf_absent_is_nan(const ZfArray *array, const ZfRole *role, bool fill_is_data);
