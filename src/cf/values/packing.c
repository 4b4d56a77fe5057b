#include "zarrfs/cf/values/packing.h"

#include <math.h>

#include "zarrfs/cf/attributes.h"

ZfPacking zf_packing_of(const ZfArray *array)
{
	return (ZfPacking){ .scale = (double)zf_attribute_or(array, "scale_factor", 1),
		            .offset = (double)zf_attribute_or(array, "add_offset", 0) };
}

bool zf_is_packed(const ZfArray *array)
{
	ZfPacking packing = zf_packing_of(array);

	return packing.scale != 1 || packing.offset != 0;
}

ZfType zf_value_type(const ZfArray *array)
{
	const cJSON *stated = zf_array_attribute(array, "_Unsigned");
	const char *text = cJSON_GetStringValue(stated) ?: "";
	bool is_unsigned = cJSON_IsTrue(stated) || g_ascii_strcasecmp(text, "true") == 0;
	bool is_signed = cJSON_IsFalse(stated) || g_ascii_strcasecmp(text, "false") == 0;
	ZfType type = array->type;

	if (zf_type_is_integer(type) && (is_unsigned || is_signed))
		type.kind = is_unsigned ? ZF_UINT : ZF_INT;
	return type;
}

bool zf_as_element(const ZfArray *array, ZfType type, ZfNumber *number)
{
	ZfType written = zf_number_fits(array->type, *number) ? array->type : zf_value_type(array);
	bool was_finite = isfinite(*number);
	uint64_t element;

	if (type.kind != ZF_FLOAT && !zf_number_fits(written, *number))
		return false;
	zf_number_store(written, *number, &element);
	*number = zf_number_load(type, &element);
	return !was_finite || isfinite(*number);
}

GArray *zf_as_elements(const ZfArray *array, ZfType type, const cJSON *json)
{
	g_autoptr(GArray) numbers = zf_numbers_meant(json);

	for (size_t i = 0; numbers && i < numbers->len; i++)
		if (!zf_as_element(array, type, &g_array_index(numbers, ZfNumber, i)))
			return NULL;
	return g_steal_pointer(&numbers);
}

ZfNumber zf_attribute_or(const ZfArray *array, const char *name, ZfNumber otherwise)
{
	g_autoptr(GArray) numbers = zf_numbers_meant(zf_array_attribute(array, name));

	return numbers ? g_array_index(numbers, ZfNumber, 0) : otherwise;
}
