/* How an array's elements stand for its values, and for the numbers in its attributes. */
#pragma once

#include "zarrfs/array/array.h"

/* A value is `element * scale + offset`. */
typedef struct {
	double scale, offset;
} ZfPacking;

ZfPacking zf_packing_of(const ZfArray *array);
bool zf_is_packed(const ZfArray *array);

/* The array's type, with the sign that its `_Unsigned` attribute gives it. */
ZfType zf_value_type(const ZfArray *array);

/* Makes `number` what the array would store for it, read as `type`. False if it cannot. */
bool zf_as_element(const ZfArray *array, ZfType type, ZfNumber *number);

/* The same for all the numbers of an attribute, as a GArray of ZfNumber; or NULL. */
GArray *zf_as_elements(const ZfArray *array, ZfType type, const cJSON *json);

/* The number that an attribute such as `scale_factor` gives, however it is written. */
ZfNumber zf_attribute_or(const ZfArray *array, const char *name, ZfNumber otherwise);
