#include "zarrfs/cf/gaps.h"

#include <math.h>

#include "zarrfs/base/util.h"
#include "zarrfs/cf/marks.h"
#include "zarrfs/cf/valid_range.h"

#define DEFAULT_FILL 0x1.ep122L /* 9.96921e36, of float and double */
#define NAN_FILL "read the files in nan-fill/1e20/ or mount with --nan-fill 1e20"

void zf_note_doubtful_fill(const ZfVariable *variable, const ZfMarks *marks)
{
	const ZfArray *array = variable->array;
	ZfNumber fill =
	        zf_type_is_number(array->type) ? zf_number_load(array->type, array->fill) : NAN;
	ZfNumber mask = NAN;
	bool is_stated = zf_find_mask(array, true, &mask);

	if (isnan(fill) || (marks && zf_marks_have(marks, fill)))
		return;
	if (array->node.format == 2 && array->states_fill && is_stated && fill != mask)
		zf_note(&variable->warnings,
		        "netCDF masks the _FillValue %Lg, where xarray masks the fill_value %Lg",
		        mask, fill);
	/* A converter may have left a v2 mask in the place where v3 keeps only a default. */
	if (array->node.format == 3 && fill != 0 && !zf_array_attribute(array, "_FillValue") &&
	    !zf_array_attribute(array, "missing_value"))
		zf_note(&variable->notes,
		        "there is no _FillValue, so the v3 fill_value %Lg counts as data", fill);
}

static void translate_null_fill(ZfVariable *variable, const ZfCfOptions *options)
{
	const ZfArray *array = variable->array;

	if (zf_json_get(array->node.metadata, "fill_value") || zf_type_is_time(array->type))
		return;
	variable->encoding.absent_is_nan =
	        zf_absent_is_nan(array, variable->role, options->fill_is_data);
	zf_note(&variable->notes, "the fill_value is null, so an absent chunk reads as %s",
	        variable->encoding.absent_is_nan
	                ? "NaN in netCDF; if the writer left out chunks of zeros, read the files in fill-is-data/yes/"
	                : "0 in netCDF");
}

static void find_marks(ZfVariable *variable, const ZfCfOptions *options)
{
	ZfMarks *marks = &variable->encoding.marks;
	ZfNumber mask;

	if (!zf_find_marks(variable->array, variable->role, options->fill_is_data, marks))
		zf_note(&variable->warnings, "of its missing values, only the first %d are masked",
		        ZF_MOST_MARKS);
	if (zf_type_is_time(variable->array->type))
		zf_marks_add(marks, ZF_NOT_A_TIME);
	if (zf_find_mask(variable->array, options->fill_is_data, &mask) && mask == 0 &&
	    !zf_marks_have(marks, 0))
		zf_note(&variable->notes, "the fill of 0 is no gap, since this is a coordinate");
	zf_note_doubtful_fill(variable, marks);
}

static ZfNumber first_finite(const ZfMarks *marks)
{
	for (size_t i = 0; i < marks->count; i++)
		if (isfinite(marks->values[i]))
			return marks->values[i];
	return NAN;
}

/* CDO and GDAL apply a range only if there is a `_FillValue`. NaN if no integer is left for one. */
static ZfNumber integer_outside_range(const ZfVariable *variable)
{
	const ZfEncoding *encoding = &variable->encoding;
	ZfType types[] = { { .kind = variable->type.kind, .size = MIN(variable->type.size, 4) },
		           variable->type };

	for (size_t i = 0; i < G_N_ELEMENTS(types); i++) { /* if it can be, one that CDF-2 holds */
		if (encoding->most < zf_type_most(types[i]))
			return zf_type_most(types[i]);
		if (encoding->least > zf_type_least(types[i]))
			return zf_type_least(types[i]);
	}
	return NAN;
}

static void choose_fill(ZfVariable *variable, const ZfCfOptions *options, bool has_nan_gaps)
{
	ZfEncoding *encoding = &variable->encoding;
	bool is_real = variable->type.kind == ZF_FLOAT, is_data = !variable->role->is_coordinate;
	bool is_for_nco = is_data && !isnan(options->nan_fill);

	encoding->fill = has_nan_gaps ? NAN : first_finite(&encoding->marks);
	if (isnan(encoding->fill) && is_real && is_for_nco) {
		encoding->fill = options->nan_fill;
		encoding->fill_is_new = true;
	} else if (isnan(encoding->fill) && !is_real && is_data && encoding->has_range) {
		encoding->fill = integer_outside_range(variable);
	}
	if (is_data && !is_for_nco && encoding->has_range &&
	    zf_type_is_wide_integer(variable->type))
		zf_note(&variable->notes,
		        "NCO and GDAL do not apply its valid range rightly; for NCO and GDAL, " NAN_FILL);
	else if (is_data && !is_for_nco && encoding->has_range)
		zf_note(&variable->notes,
		        "NCO takes no notice of the valid range; for NCO, " NAN_FILL);
	else if (is_data && is_real && isnan(encoding->fill))
		zf_note(&variable->notes,
		        "gaps are NaN, which NCO cannot skip; for NCO, " NAN_FILL);
	encoding->has_range &= is_for_nco && !isnan(encoding->fill);
	if (encoding->has_range) /* NCO would copy it onto the unpacked values */
		zf_remove_valid_range(variable);
	encoding->unifies_gaps = encoding->has_range || encoding->marks.count > 1 ||
	                         (is_real && (encoding->marks.count > 0 || encoding->fill_is_new));
}

/* An axis, or its bounds, gets no `_FillValue` that it did not have. */
static bool needs_fill_attribute(const ZfVariable *variable, const ZfCfOptions *options)
{
	ZfNumber mask;

	return !isnan(variable->encoding.fill) ||
	       (variable->type.kind == ZF_FLOAT &&
	        (!zf_is_axis_or_bounds(variable->array, variable->role) ||
	         (zf_find_mask(variable->array, options->fill_is_data, &mask) && mask != 0)));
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
	if (encoding->has_range)
		g_string_append(others, ", a value outside the valid range");
	if (others->len > 0)
		zf_note(&variable->notes,
		        "its _FillValue in netCDF is %.10Lg, which also stands for %s",
		        encoding->fill, others->str + strlen(", "));
	else if (!zf_find_mask(variable->array, options->fill_is_data, &mask))
		zf_note(&variable->notes, "has the _FillValue %.10Lg in netCDF", encoding->fill);
}

/* CDO reads no attribute that is a 64-bit integer. */
static void write_fill(ZfVariable *variable)
{
	const ZfNumber *fill = &variable->encoding.fill;

	zf_variable_set(variable, "_FillValue", fill, 1);
	if (zf_type_is_wide_integer(variable->type) && !variable->role->is_coordinate) {
		zf_attributes_set_numbers(variable->attributes, "missing_value", ZF_TYPE(FLOAT, 8),
		                          fill, 1);
		zf_note(&variable->notes,
		        "has its _FillValue as a double missing_value too, for CDO");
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

/* Readers mask netCDF's default fill only in a variable that states none, as this one now does. */
static void keep_default_fill_a_gap(ZfVariable *variable, const ZfCfOptions *options)
{
	ZfEncoding *encoding = &variable->encoding;
	ZfNumber mask;

	if (encoding->from.kind != ZF_FLOAT || encoding->from.size < 4 ||
	    zf_find_mask(variable->array, options->fill_is_data, &mask))
		return;
	zf_marks_add(&encoding->marks, DEFAULT_FILL);
	encoding->unifies_gaps = true;
}

void zf_translate_gaps(ZfVariable *variable, const ZfCfOptions *options, bool has_nan_gaps)
{
	ZfEncoding *encoding = &variable->encoding;

	translate_null_fill(variable, options);
	find_marks(variable, options);
	choose_fill(variable, options, has_nan_gaps);
	if (needs_fill_attribute(variable, options)) {
		note_fill(variable, options);
		write_fill(variable);
		keep_default_fill_a_gap(variable, options);
	} else {
		leave_out(variable, "_FillValue");
		leave_out(variable, "missing_value");
	}
	if (has_nan_gaps) { /* xarray and libnetcdf write these with no attribute */
		zf_marks_add(&encoding->marks, ZF_NOT_A_TIME);
		zf_marks_add(&encoding->marks, ZF_NOT_A_TIME + 2);
		encoding->unifies_gaps = true;
	}
}
