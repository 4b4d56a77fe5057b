#include "zarrfs/cf/values/marks.h"

#include <math.h>

#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/attributes.h"

#define LEAST_HUGE 1e15L

/* What rasterio, the Open Data Cube, tifffile and the Sentinel products call the mark. */
static const char *const nodata_names[] = { "nodata", "nodatavals", "GDAL_NODATA", "fill_value",
	                                    NULL };

bool zf_names_its_dimensions(const ZfArray *array)
{
	array = array->stored;
	for (size_t d = 0; d < array->rank; d++)
		if (array->dimensions[d])
			return true;
	return array->rank == 0 &&
	       (array->node.format == 3 || zf_array_attribute(array, "_ARRAY_DIMENSIONS"));
}

bool zf_is_plain_hdf5(const ZfNode *node)
{
	const cJSON *names = zf_json_get(node->attributes, "_ARRAY_DIMENSIONS"), *name;

	cJSON_ArrayForEach (name, names)
		if (cJSON_IsString(name) && g_str_has_prefix(name->valuestring, "phony_dim_"))
			return true;
	return false;
}

bool zf_xarray_masks_fill(const ZfArray *array)
{
	return array->node.format == 2 && array->states_fill && zf_names_its_dimensions(array);
}

ZfNumber zf_default_fill(ZfType type)
{
	if (type.kind == ZF_FLOAT)
		return ZF_DEFAULT_FILL;
	return type.kind == ZF_UINT ? zf_type_most(type) - (type.size == 8)
	                            : zf_type_least(type) + 1 + (type.size == 8);
}

/* -99, -999.9, 9999 and the like, to the digits that a float keeps. */
static bool is_all_nines(ZfNumber number)
{
	char digits[G_ASCII_DTOSTR_BUF_SIZE];

	g_ascii_formatd(digits, sizeof digits, "%.7g", (double)fabsl(number));
	return fabsl(number) >= (number < 0 ? 99 : 999) && zf_consists_of(digits, "9.");
}

bool zf_is_customary_mark(ZfType type, ZfNumber number)
{
	if (is_all_nines(number))
		return true;
	if (type.kind == ZF_FLOAT) /* which may have been unpacked, and kept the packer's mark */
		return fabsl(number) >= LEAST_HUGE || number == INT16_MIN || number == -INT16_MAX;
	return number >= zf_type_most(type) - 1 ||
	       (type.kind == ZF_INT && number <= zf_type_least(type) + 2);
}

/* GDAL writes the first attribute into Zarr. The second comes with any GeoTIFF that it has read. */
static bool is_gdal_raster(const ZfArray *array)
{
	return zf_array_attribute(array, "_CRS") || zf_array_attribute(array, "AREA_OR_POINT");
}

/* A copy by xarray keeps the attributes, but zarr-python always writes this field. */
static bool is_v3_by_gdal(const ZfArray *array)
{
	return array->node.format == 3 && is_gdal_raster(array) &&
	       !zf_json_get(array->node.metadata, "storage_transformers");
}

bool zf_may_have_lost_zeros(const ZfArray *array)
{
	return is_v3_by_gdal(array) && array->type.kind == ZF_FLOAT &&
	       isnan(zf_number_load(array->type, array->fill));
}

/*
 * It is what zarr-python writes when it is told nothing, and also what xarray makes of
 * `_FillValue = 0` in v2. Packed values and integers often have that mark, and reals hardly ever.
 * GDAL writes it only for a nodata of 0, and otherwise a null, even in v3.
 */
static ZfFillMeaning meaning_of_zero(const ZfArray *array, bool has_other_mark)
{
	bool has_crs = zf_array_attribute(array, "_CRS");

	if (has_other_mark || zf_is_plain_hdf5(&array->node))
		return (ZfFillMeaning){ .is_gap = false };
	if (array->node.format == 3 && zf_json_get(array->node.metadata, "fill_value"))
		return (ZfFillMeaning){ .is_gap = is_v3_by_gdal(array),
			                .is_doubtful = is_v3_by_gdal(array) || has_crs };
	if (!zf_xarray_masks_fill(array))
		return (ZfFillMeaning){ .is_gap = false };
	return (ZfFillMeaning){ .is_gap = array->type.kind != ZF_FLOAT || zf_is_packed(array) ||
		                          is_gdal_raster(array),
		                .is_doubtful = array->stored->rank > 0 && !has_crs };
}

/*
 * Nobody gets such a fill by default. GDAL keeps its nodata nowhere else. A byte has no value to
 * spare beside another mark.
 */
static ZfFillMeaning meaning_of_chosen(const ZfArray *array, ZfNumber fill, bool has_other_mark)
{
	bool is_gap = zf_xarray_masks_fill(array) ||
	              (array->stored->is_georeferenced && !has_other_mark) ||
	              (zf_is_customary_mark(zf_value_type(array), fill) &&
	               !(has_other_mark && array->type.size == 1));

	return (ZfFillMeaning){ .is_gap = is_gap, .is_doubtful = !is_gap };
}

/* `has_other_mark` if an attribute marks its gaps. */
static ZfFillMeaning meaning_of_fill(const ZfArray *array, const ZfRole *role, ZfFillChoice choice,
                                     bool has_other_mark)
{
	ZfNumber fill = zf_number_load(zf_value_type(array), array->fill);

	if (isnan(fill) || (fill == 0 && (role->is_coordinate || !array->states_fill)))
		return (ZfFillMeaning){ .is_gap = false };
	if (choice != ZF_FILL_BY_EVIDENCE)
		return (ZfFillMeaning){ .is_gap = choice == ZF_FILL_IS_GAP };
	if (!array->states_fill) /* netCDF's conventions do not apply its default to bytes */
		return (ZfFillMeaning){ .is_gap = zf_number_load(array->type, array->fill) ==
			                                  zf_default_fill(array->type) &&
			                          array->type.size > 1 && !role->is_coordinate };
	return fill == 0 ? meaning_of_zero(array, has_other_mark)
	                 : meaning_of_chosen(array, fill, has_other_mark);
}

bool zf_parse_fill_choice(const char *text, ZfFillChoice *choice, GError **error)
{
	bool is_data;

	if (!zf_parse_yes_or_no(text, &is_data, error))
		return false;
	*choice = is_data ? ZF_FILL_IS_DATA : ZF_FILL_IS_GAP;
	return true;
}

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
	               : meaning_of_fill(array, role, choice, stated || marks.count > 0);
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
