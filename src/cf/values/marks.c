#include "zarrfs/cf/values/marks.h"

#include <math.h>

#include "zarrfs/cf/attributes.h"

/* What rasterio, the Open Data Cube, tifffile and the Sentinel products call the mark. */
static const char *const nodata_names[] = { "nodata", "nodatavals", "GDAL_NODATA", "fill_value",
	                                    NULL };

bool zf_find_mask(const ZfArray *array, ZfFillChoice choice, ZfNumber *mask)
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
	return choice != ZF_FILL_IS_DATA && zf_xarray_masks_fill(array);
}

/* Floats that have been widened hold 1e20 as 1.00000002e20, whatever their attribute says. */
static bool add_mark(ZfMarks *marks, ZfType type, ZfNumber mark)
{
	return zf_marks_add(marks, mark) &&
	       (type.kind != ZF_FLOAT || !zf_is_customary_mark(type, mark) || isinf((float)mark) ||
	        zf_marks_add(marks, (float)mark));
}

static bool add_stated(ZfMarks *marks, const ZfArray *array, const char *name, bool may_be_zero)
{
	g_autoptr(GArray) numbers = zf_numbers_meant(zf_array_attribute(array, name));
	ZfType type = zf_value_type(array);

	for (size_t i = 0; numbers && i < numbers->len; i++) {
		ZfNumber mark = g_array_index(numbers, ZfNumber, i);

		if (zf_as_element(array, type, &mark) && (mark != 0 || may_be_zero) &&
		    !add_mark(marks, type, mark))
			return false;
	}
	return true;
}

/* Converters copy a default fill of 0 into the attributes, where it would mask the equator. */
static bool add_cf_marks(ZfMarks *marks, const ZfArray *array, const ZfRole *role, const char *name)
{
	return add_stated(marks, array, name, !zf_is_axis_or_bounds(array, role));
}

/* xarray does not know these, so a 0 outlives the arithmetic that makes reals of the integers. */
static bool add_nodata(ZfMarks *marks, const ZfArray *array, const ZfRole *role)
{
	for (size_t i = 0; nodata_names[i] && !role->is_coordinate; i++)
		if (!add_stated(marks, array, nodata_names[i], array->type.kind != ZF_FLOAT))
			return false;
	return true;
}

static bool add_other_marks(ZfMarks *marks, const ZfArray *array, const ZfRole *role)
{
	return add_cf_marks(marks, array, role, "missing_value") && add_nodata(marks, array, role);
}

ZfFillMeaning zf_find_fill_meaning(const ZfArray *array, const ZfRole *role, ZfFillChoice choice)
{
	g_autoptr(GArray) stated =
	        zf_as_elements(array, array->type, zf_array_attribute(array, "_FillValue"));
	ZfMarks marks = { 0 };

	add_cf_marks(&marks, array, role, "_FillValue");
	add_other_marks(&marks, array, role);
	return zf_marks_have(&marks, zf_number_load(zf_value_type(array), array->fill))
	               ? (ZfFillMeaning){ .is_gap = true }
	               : zf_fill_meaning(array, role, choice, stated || marks.count > 0);
}

bool zf_find_marks(const ZfArray *array, const ZfRole *role, ZfFillChoice choice, ZfMarks *marks)
{
	ZfType type = zf_value_type(array);

	marks->count = 0;
	return !zf_type_is_number(type) ||
	       (add_cf_marks(marks, array, role, "_FillValue") &&
	        (!zf_find_fill_meaning(array, role, choice).is_gap ||
	         add_mark(marks, type, zf_number_load(type, array->fill))) &&
	        add_other_marks(marks, array, role));
}

bool zf_is_encoding_attribute(const char *name)
{
	static const char *const names[] = { "scale_factor", "add_offset",    "_Unsigned",
		                             "_FillValue",   "missing_value", "valid_range",
		                             "valid_min",    "valid_max",     NULL };

	return g_strv_contains(names, name) || g_strv_contains(nodata_names, name);
}
