#include "zarrfs/cf/marks.h"

#include <math.h>

#include "zarrfs/base/util.h"
#include "zarrfs/cf/attributes.h"
#include "zarrfs/zarr/fill.h"

bool zf_names_its_dimensions(const ZfArray *array)
{
	array = array->stored;
	for (size_t d = 0; d < array->rank; d++)
		if (array->dimensions[d])
			return true;
	return array->rank == 0 &&
	       (array->node.format == 3 || zf_array_attribute(array, "_ARRAY_DIMENSIONS"));
}

ZfType zf_value_type(const ZfArray *array)
{
	const char *is_unsigned = zf_array_text(array, "_Unsigned");
	ZfType type = array->type;

	if (zf_type_is_integer(type) && (zf_is(is_unsigned, "true") || zf_is(is_unsigned, "false")))
		type.kind = zf_is(is_unsigned, "true") ? ZF_UINT : ZF_INT;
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

/* With xarray's base64 form. */
static GArray *numbers_in(const cJSON *json)
{
	GArray *numbers = zf_json_numbers(json);
	ZfNumber number;

	if (!numbers && zf_fill_from_base64(json, &number))
		numbers = g_array_append_val(g_array_new(false, false, sizeof number), number);
	return numbers;
}

GArray *zf_as_elements(const ZfArray *array, ZfType type, const cJSON *json)
{
	g_autoptr(GArray) numbers = numbers_in(json);

	for (size_t i = 0; numbers && i < numbers->len; i++)
		if (!zf_as_element(array, type, &g_array_index(numbers, ZfNumber, i)))
			return NULL;
	return g_steal_pointer(&numbers);
}

static bool fill_is_mask(const ZfArray *array, bool fill_is_data)
{
	return array->node.format == 2 && array->states_fill && !fill_is_data &&
	       zf_names_its_dimensions(array);
}

bool zf_find_mask(const ZfArray *array, bool fill_is_data, ZfNumber *mask)
{
	if (!zf_type_is_number(array->type))
		return false;

	g_autoptr(GArray) stated =
	        zf_as_elements(array, array->type, zf_array_attribute(array, "_FillValue"));

	if (stated && stated->len == 1) {
		*mask = g_array_index(stated, ZfNumber, 0);
		return true;
	}
	*mask = zf_number_load(array->type, array->fill);
	return fill_is_mask(array, fill_is_data);
}

/* Converters copy a default fill of 0 into the attributes, where it would mask the equator. */
static bool add_stated(ZfMarks *marks, const ZfArray *array, const ZfRole *role, const char *name)
{
	g_autoptr(GArray) numbers = numbers_in(zf_array_attribute(array, name));

	for (size_t i = 0; numbers && i < numbers->len; i++) {
		ZfNumber mark = g_array_index(numbers, ZfNumber, i);

		if (zf_as_element(array, zf_value_type(array), &mark) &&
		    (mark != 0 || !zf_is_axis_or_bounds(array, role)) && !zf_marks_add(marks, mark))
			return false;
	}
	return true;
}

/* A fill_value of 0 is a library's default, on a coordinate or beside a `_FillValue`. */
bool zf_find_marks(const ZfArray *array, const ZfRole *role, bool fill_is_data, ZfMarks *marks)
{
	marks->count = 0;
	if (!zf_type_is_number(array->type))
		return true;

	g_autoptr(GArray) stated =
	        zf_as_elements(array, array->type, zf_array_attribute(array, "_FillValue"));
	ZfNumber fill = zf_number_load(zf_value_type(array), array->fill);
	bool fill_counts = fill_is_mask(array, fill_is_data) &&
	                   (fill != 0 || !(stated || role->is_coordinate));

	return add_stated(marks, array, role, "_FillValue") &&
	       (!fill_counts || zf_marks_add(marks, fill)) &&
	       add_stated(marks, array, role, "missing_value");
}

ZfNumber zf_attribute_or(const ZfArray *array, const char *name, ZfNumber otherwise)
{
	const cJSON *json = zf_array_attribute(array, name);
	ZfNumber number;

	return zf_number_from_json(cJSON_IsArray(json) ? json->child : json, &number) ||
	                       zf_fill_from_base64(json, &number)
	               ? number
	               : otherwise;
}

/* zarr-python and GDAL leave out a chunk of zeros. A coordinate has no gaps, and GDAL means zero.
 */
bool zf_absent_is_nan(const ZfArray *array, const ZfRole *role, bool fill_is_data)
{
	return !zf_json_get(array->node.metadata, "fill_value") && array->type.kind == ZF_FLOAT &&
	       !fill_is_data && !role->is_coordinate && !zf_array_attribute(array, "_CRS");
}
