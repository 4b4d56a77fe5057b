#include "zarrfs/cf/values/gaps.h"

#include <math.h>

#include "zarrfs/cf/values/valid_range.h"
#include "zarrfs/zarr/metadata.h"

void zf_remove_valid_range(ZfVariable *variable)
{
	zf_attributes_remove(variable->attributes, "valid_range");
	zf_attributes_remove(variable->attributes, "valid_min");
	zf_attributes_remove(variable->attributes, "valid_max");
}

/* Tools differ in which of the attributes they prefer, and GDAL needs both ends. */
static void write_valid_range(ZfVariable *variable)
{
	ZfNumber ends[] = { variable->encoding.range.least, variable->encoding.range.most };

	if (zf_variable_get(variable, "valid_range"))
		zf_variable_set(variable, "valid_range", ends, 2);
	if (zf_variable_get(variable, "valid_min") || zf_variable_get(variable, "valid_max")) {
		zf_variable_set(variable, "valid_min", &ends[0], 1);
		zf_variable_set(variable, "valid_max", &ends[1], 1);
	}
}

/*
 * The attributes stay only where no tool can misapply them: NCO copies them onto unpacked values,
 * CDO reads none that is a 64-bit integer, and GDAL before 3.7 misreads a negative byte. An axis
 * has no gaps, and its range goes stale when it grows or is cut across a seam.
 */
static void apply_valid_range(ZfVariable *variable, ZfSurvey *survey)
{
	const ZfArray *array = variable->array;
	ZfRangeReading reading =
	        zf_read_valid_range(array, variable->role, zf_survey_sample(survey, array));

	variable->encoding.range = reading.range;
	if (reading.remark)
		zf_note(reading.is_doubtful ? &variable->warnings : &variable->notes,
		        "the valid range %s", reading.remark);
	if (reading.range.is_bounded && !zf_is_packed(array) &&
	    !zf_type_is_wide_integer(variable->type) &&
	    !zf_type_equal(variable->type, ZF_TYPE(INT, 1)))
		write_valid_range(variable);
	else
		zf_remove_valid_range(variable);
}

/* It is a file's variable, and reads as the file's own library reads it. */
static bool has_default_fill(const ZfArray *array)
{
	return zf_json_get(array->node.metadata, ZF_UNSTATED_FILL) &&
	       !cJSON_HasObjectItem(array->node.metadata, "fill_value");
}

static void remark_on_fill_value(const ZfVariable *variable, const ZfCfOptions *options)
{
	const ZfArray *array = variable->array;
	ZfFillMeaning meaning = zf_find_fill_meaning(array, variable->role, options->fill);
	ZfNumber fill = zf_number_load(zf_value_type(array), array->fill), mask;

	if (meaning.is_doubtful && meaning.is_gap)
		zf_note(&variable->warnings,
		        "the fill_value %.10Lg is taken for a gap, as in %s; if it is data, give --fill-is-data or read the files in fill-is-data/yes/",
		        fill, zf_xarray_masks_fill(array) ? "xarray" : "GDAL");
	else if (meaning.is_doubtful)
		zf_note(&variable->warnings,
		        "the fill_value %.10Lg is taken for data; if it marks gaps, give --fill-is-data=no or read the files in fill-is-data/no/",
		        fill);
	else if (zf_may_have_lost_zeros(array))
		zf_note(&variable->warnings,
		        "absent chunks are gaps, as the store says; but if GDAL was given no nodata, it has left out chunks of zeros too");
	else if (!array->states_fill && !has_default_fill(array))
		zf_note(&variable->notes,
		        "the fill_value is null, so an absent chunk reads as %.10Lg in netCDF",
		        fill);
	else if (!array->states_fill || meaning.is_gap || isnan(fill) ||
	         !zf_xarray_masks_fill(array) || options->fill == ZF_FILL_IS_DATA ||
	         zf_is_plain_hdf5(&array->node))
		return;
	else if (variable->role->is_coordinate)
		zf_note(&variable->notes, "the fill of 0 is no gap, since this is a coordinate");
	else if (zf_find_mask(array, ZF_FILL_IS_DATA, &mask))
		zf_note(&variable->warnings,
		        "netCDF masks the _FillValue %Lg, where xarray masks the fill_value %Lg",
		        mask, fill);
	else
		zf_note(&variable->warnings,
		        "the fill_value 0 is taken for data, since an attribute marks the gaps; xarray masks both");
}

/* An axis, or its bounds, gets no `_FillValue` that it did not have. */
static bool has_gaps(const ZfVariable *variable, const ZfCfOptions *options)
{
	ZfNumber mask;

	return variable->encoding.marks.count > 0 || zf_range_masks(&variable->encoding.range) ||
	       (variable->type.kind == ZF_FLOAT &&
	        (!zf_is_axis_or_bounds(variable->array, variable->role) ||
	         (zf_find_mask(variable->array, options->fill, &mask) && mask != 0)));
}

static ZfNumber first_finite(const ZfMarks *marks)
{
	for (size_t i = 0; i < marks->count; i++)
		if (isfinite(marks->values[i]))
			return marks->values[i];
	return NAN;
}

static ZfNumber integer_outside_range(const ZfVariable *variable)
{
	const ZfValidRange *range = &variable->encoding.range;
	ZfType types[] = { { .kind = variable->type.kind, .size = MIN(variable->type.size, 4) },
		           variable->type };

	for (size_t i = 0; i < G_N_ELEMENTS(types); i++) { /* if it can be, one that CDF-2 holds */
		if (!zf_is_valid(range, zf_type_most(types[i])))
			return zf_type_most(types[i]);
		if (!zf_is_valid(range, zf_type_least(types[i])))
			return zf_type_least(types[i]);
	}
	return range->hole_after + 1;
}

static void choose_fill(ZfVariable *variable, const ZfCfOptions *options, bool are_converted)
{
	ZfEncoding *encoding = &variable->encoding;
	bool is_real = variable->type.kind == ZF_FLOAT;

	encoding->fill = are_converted ? NAN : first_finite(&encoding->marks);
	if (!isnan(encoding->fill) || (is_real && isnan(options->nan_fill)))
		return;
	if (!is_real)
		encoding->fill = integer_outside_range(variable);
	else
		encoding->fill =
		        variable->role->is_coordinate ? ZF_DEFAULT_FILL : options->nan_fill;
	if (is_real && variable->type.size == sizeof(float))
		encoding->fill = (float)encoding->fill;
	encoding->fill_is_new = is_real && encoding->fill != ZF_DEFAULT_FILL;
}

static bool is_valid_element(const ZfEncoding *encoding, ZfNumber number)
{
	ZfNumber element = encoding->from.kind == ZF_FLOAT ? number : roundl(number);

	return fabsl(element - number) < 1e-3L && element >= zf_type_least(encoding->from) &&
	       element <= zf_type_most(encoding->from) && zf_is_valid(&encoding->range, element) &&
	       !zf_marks_have(&encoding->marks, element);
}

/* NCO also looks between scaling and adding. In a wide type, no data reaches -9999 or 1e20. */
static bool fill_is_an_unpacked_value(const ZfVariable *variable)
{
	const ZfEncoding *encoding = &variable->encoding;
	ZfPacking packing = zf_packing_of(variable->array);

	if (!zf_is_packed(variable->array) || encoding->fill_is_new ||
	    (variable->type.size > 2 && zf_is_customary_mark(variable->type, encoding->fill)))
		return false;
	return is_valid_element(encoding, (encoding->fill - packing.offset) / packing.scale) ||
	       is_valid_element(encoding, encoding->fill / packing.scale);
}

/* CDO and NCO look for the fill again after unpacking. Only a wider type has one that is free. */
static void move_fill_out_of_reach(ZfVariable *variable)
{
	ZfEncoding *encoding = &variable->encoding;

	zf_note(&variable->notes, "%.10Lg cannot mark gaps in netCDF, since values unpack to it",
	        encoding->fill);
	if (variable->type.kind != ZF_FLOAT)
		variable->type = encoding->to =
		        variable->type.size <= 2 ? ZF_TYPE(INT, 4) : ZF_TYPE(FLOAT, 8);
	encoding->fill = variable->type.kind == ZF_FLOAT ? ZF_DEFAULT_FILL : INT32_MIN;
}

static void note_fill(const ZfVariable *variable, const ZfCfOptions *options)
{
	const ZfEncoding *encoding = &variable->encoding;
	g_autoptr(GString) others = g_string_new(NULL);
	ZfNumber mask;

	for (size_t i = 0; i < encoding->marks.count; i++)
		if (encoding->marks.values[i] != encoding->fill)
			g_string_append_printf(others, ", %.10Lg", encoding->marks.values[i]);
	if (encoding->from.kind == ZF_FLOAT && !isnan(encoding->fill))
		g_string_append(others, ", NaN");
	if (zf_range_masks(&encoding->range))
		g_string_append(others, ", a value outside the valid range");
	if (others->len > 0)
		zf_note(&variable->notes,
		        "the _FillValue in netCDF is %.10Lg, which also stands for %s",
		        encoding->fill, others->str + strlen(", "));
	else if (!zf_find_mask(variable->array, options->fill, &mask))
		zf_note(&variable->notes, "the _FillValue in netCDF is %.10Lg", encoding->fill);
}

/* CDO reads no attribute that is a 64-bit integer. */
static void write_fill(ZfVariable *variable)
{
	const ZfNumber *fill = &variable->encoding.fill;

	zf_variable_set(variable, "_FillValue", fill, 1);
	if (zf_type_is_wide_integer(variable->type) && !variable->role->is_coordinate) {
		zf_attributes_set_numbers(variable->attributes, "missing_value", ZF_TYPE(FLOAT, 8),
		                          fill, 1);
		zf_note(&variable->notes, "the _FillValue is a double missing_value too, for CDO");
	} else if (zf_variable_get(variable, "missing_value")) {
		zf_variable_set(variable, "missing_value", fill, 1);
	}
}

static void leave_out(ZfVariable *variable, const char *name)
{
	if (zf_variable_get(variable, name))
		zf_note(&variable->notes, "%s is left out of netCDF, since it marks no gap", name);
	zf_attributes_remove(variable->attributes, name);
}

/* Where there is no `_FillValue`, netCDF4-python masks 65535, which is a saturated pixel. */
static void widen_past_default_fill(ZfVariable *variable)
{
	if (!zf_type_equal(variable->type, ZF_TYPE(UINT, 2)))
		return;
	variable->type = variable->encoding.to = ZF_TYPE(INT, 4);
	zf_note(&variable->notes, "uint16 is widened to int in netCDF, so that 65535 is no gap");
}

/*
 * Marks that nobody states. Readers mask netCDF's default fill only in a variable that has no
 * other, and xarray and libnetcdf write theirs for times with no attribute.
 */
static bool add_unstated_marks(ZfEncoding *encoding, bool are_times)
{
	return (encoding->from.kind != ZF_FLOAT || encoding->from.size < 4 ||
	        zf_marks_add(&encoding->marks, ZF_DEFAULT_FILL)) &&
	       (!are_times || encoding->from.size < 8 ||
	        (zf_marks_add(&encoding->marks, ZF_NOT_A_TIME) &&
	         zf_marks_add(&encoding->marks, ZF_NOT_A_TIME + 2)));
}

static bool refuse_marks(const ZfVariable *variable)
{
	zf_note(&variable->warnings, "left out of netCDF: past the limit of %d marks for gaps",
	        ZF_MOST_MARKS);
	return false;
}

bool zf_translate_gaps(ZfVariable *variable, const ZfCfOptions *options, ZfSurvey *survey,
                       bool are_converted)
{
	ZfEncoding *encoding = &variable->encoding;
	const ZfArray *array = variable->array;

	if (!zf_find_marks(array, variable->role, options->fill, &encoding->marks))
		return refuse_marks(variable);
	if (zf_type_is_number(array->type))
		remark_on_fill_value(variable, options);
	if (zf_type_is_time(array->type) && !are_converted)
		zf_marks_add(&encoding->marks, ZF_NOT_A_TIME);
	apply_valid_range(variable, survey);
	encoding->fill = NAN;
	if (has_gaps(variable, options)) {
		choose_fill(variable, options, are_converted);
		if (!are_converted && fill_is_an_unpacked_value(variable))
			move_fill_out_of_reach(variable);
		note_fill(variable, options);
		write_fill(variable);
		encoding->unifies_gaps = variable->type.kind == ZF_FLOAT ||
		                         encoding->marks.count > 1 ||
		                         zf_range_masks(&encoding->range) ||
		                         !zf_marks_have(&encoding->marks, encoding->fill);
	} else {
		leave_out(variable, "_FillValue");
		leave_out(variable, "missing_value");
		widen_past_default_fill(variable);
	}
	encoding->unifies_gaps |= are_converted;
	return !encoding->unifies_gaps || add_unstated_marks(encoding, are_converted) ||
	       refuse_marks(variable);
}
