#include "zarrfs/cf/translate.h"

#include "zarrfs/base/util.h"
#include "zarrfs/cf/time/times.h"
#include "zarrfs/cf/values/gaps.h"
#include "zarrfs/cf/values/valid_range.h"

static bool describe_numpy_time(ZfVariable *variable)
{
	ZfType type = variable->array->type;
	const ZfTimeUnit *unit = zf_rescale_numpy_time(&variable->encoding.time, type);

	if (type.kind == ZF_TIMEDELTA && variable->encoding.time.months) {
		zf_note(&variable->warnings,
		        "left out of netCDF: months and years are not fixed lengths of time");
		return false;
	}

	g_autofree char *text =
	        g_strconcat(unit->name, type.kind == ZF_DATETIME ? " since 1970-01-01" : "", NULL);
	g_autofree char *dtype = /* by which xarray knows a duration */
	        g_strdup_printf("timedelta64[%s]", unit->per_next == 1000 ? unit->numpy : "s");

	zf_attributes_set_text(variable->attributes, "units", text);
	if (type.kind == ZF_DATETIME)
		zf_attributes_set_text(variable->attributes, "calendar", "proleptic_gregorian");
	else
		zf_attributes_set_text(variable->attributes, "dtype", dtype);
	zf_note(&variable->notes, "NumPy times are counted as %s in netCDF", text);
	return true;
}

static bool choose_type(ZfVariable *variable)
{
	ZfType from = variable->array->type, to = from;

	if (from.kind == ZF_COMPLEX) {
		zf_note(&variable->warnings, "left out of netCDF, which has no complex numbers");
		return false;
	}
	if (from.kind == ZF_BOOL) {
		to = ZF_TYPE(INT, 1);
		zf_attributes_set_text(variable->attributes, "dtype", "bool");
		zf_note(&variable->notes, "bool is shown as byte in netCDF");
	} else if (from.kind == ZF_FLOAT && from.size == 2) {
		to = ZF_TYPE(FLOAT, 4);
		zf_note(&variable->notes, "float16 is widened to float in netCDF");
	} else if (from.kind == ZF_UNICODE) {
		to = ZF_TYPE(BYTES, from.size);
		zf_attributes_set_text(variable->attributes, "_Encoding", "utf-8");
		zf_note(&variable->notes, "UTF-32 text is shown as UTF-8 characters in netCDF");
	} else if (zf_type_is_time(from)) {
		to = ZF_TYPE(INT, 8);
	}
	variable->encoding = (ZfEncoding){ .from = from, .to = to };
	variable->type = to.kind == ZF_BYTES ? ZF_CHAR : to;
	return true;
}

/* CDO and NCO know `_Unsigned` only for bytes, or not at all. */
static void apply_sign(ZfVariable *variable)
{
	ZfType type = zf_value_type(variable->array);

	if (type.kind == variable->array->type.kind)
		return;
	variable->type = variable->encoding.from = variable->encoding.to = type;
	zf_attributes_remove(variable->attributes, "_Unsigned");
	zf_note(&variable->notes, "has the %s type in netCDF that its _Unsigned stands for",
	        type.kind == ZF_UINT ? "unsigned" : "signed");
}

static const ZfArray *axis_of(const ZfArray *array, const ZfRole *role)
{
	return role->bounded ? role->bounded : array;
}

static bool is_wide_spatial_axis(const ZfArray *array, const ZfRole *role)
{
	const ZfArray *axis = axis_of(array, role);

	return zf_type_is_wide_integer(array->type) && zf_array_is_axis(axis->stored) &&
	       (zf_horizontal_axis(axis->name, axis) || zf_is_vertical(axis));
}

/* An axis that only its name marks as spatial may hold identifiers, which a double would spoil. */
static bool may_hold_identifiers(const ZfArray *array, const ZfRole *role)
{
	return !zf_array_attribute(axis_of(array, role), "units");
}

void zf_list_surveyed(const ZfArray *array, const ZfRole *role, const ZfCfOptions *options,
                      GPtrArray *summarised, GPtrArray *sampled)
{
	if (options->as_stored)
		return;
	zf_times_list_surveyed(array, role, options, summarised, sampled);
	if (is_wide_spatial_axis(array, role) && may_hold_identifiers(array, role))
		g_ptr_array_add(summarised, (void *)array);
	if (zf_valid_range_needs_sample(array, role))
		g_ptr_array_add(sampled, (void *)array);
}

/* ncview reads no 64-bit integers. */
static void widen_axis(ZfVariable *variable, ZfSurvey *survey)
{
	if (!zf_type_is_wide_integer(variable->type) ||
	    !is_wide_spatial_axis(variable->array, variable->role))
		return;

	ZfSummary values = zf_survey_get(survey, variable->array);

	if (may_hold_identifiers(variable->array, variable->role) &&
	    (values.obstacle || values.least < -0x1p53L || values.most > 0x1p53L))
		return;
	variable->type = variable->encoding.to = ZF_TYPE(FLOAT, 8);
	zf_note(&variable->notes, "64-bit integers are shown as double in netCDF");
}

/* Tools compare these with the stored values, and go wrong in silence if the types differ. */
static void cast_attribute(ZfVariable *variable, const char *name)
{
	const ZfAttribute *attribute = zf_variable_get(variable, name);
	g_autoptr(GArray) numbers =
	        attribute
	                ? zf_as_elements(variable->array, variable->encoding.from, attribute->json)
	                : NULL;

	if (numbers)
		zf_variable_set(variable, name, (ZfNumber *)numbers->data, numbers->len);
	else if (attribute)
		zf_note(&variable->notes, "%s does not fit the variable's type, and keeps its own",
		        name);
}

/* Their type is the type that values unpack to. Only NCZarr can say that it is float. */
static void unify_packing(ZfVariable *variable)
{
	const ZfAttribute *pair[] = { zf_variable_get(variable, "scale_factor"),
		                      zf_variable_get(variable, "add_offset") };
	bool all_float = true;

	for (size_t i = 0; i < 2; i++)
		all_float &= !pair[i] || zf_type_equal(pair[i]->type, ZF_TYPE(FLOAT, 4));
	for (size_t i = 0; i < 2 && !all_float; i++) {
		g_autoptr(GArray) numbers = pair[i] ? zf_numbers_meant(pair[i]->json) : NULL;

		if (numbers)
			zf_attributes_set_numbers(variable->attributes, pair[i]->name,
			                          ZF_TYPE(FLOAT, 8), (ZfNumber *)numbers->data,
			                          numbers->len);
		if (pair[i] && (!numbers || numbers->len != 1))
			zf_note(&variable->warnings,
			        "%s is not one number, so the tools cannot unpack the values",
			        pair[i]->name);
	}
}

/* The `_FillValue` of the format's own convention, or none. */
static void keep_mask(ZfVariable *variable, const ZfCfOptions *options)
{
	const cJSON *stated = zf_array_attribute(variable->array, "_FillValue");
	ZfNumber mask = ZF_NOT_A_TIME;

	if (zf_type_is_time(variable->array->type) ||
	    zf_find_mask(variable->array, options->fill, &mask)) {
		zf_variable_set(variable, "_FillValue", &mask, 1);
		return;
	}
	zf_attributes_remove(variable->attributes, "_FillValue");
	if (stated && !zf_is(cJSON_GetStringValue(stated), ""))
		zf_note(&variable->notes,
		        "_FillValue is left out of netCDF: it is not a number of the variable's type");
}

static bool translate_further(ZfVariable *variable, const ZfCfOptions *options, ZfSurvey *survey)
{
	apply_sign(variable);

	bool are_converted = zf_translate_times(variable, options, survey);

	widen_axis(variable, survey);
	if (variable->role->time != ZF_NO_AXIS && variable->role->time > 0 &&
	    variable->array->rank > 2)
		zf_note(&variable->warnings,
		        "CDO and GDAL need time as the first dimension; read maps.nc, which has it so unless order/ is given");
	return zf_translate_gaps(variable, options, survey, are_converted);
}

bool zf_translate(ZfVariable *variable, const ZfCfOptions *options, ZfSurvey *survey)
{
	if (!choose_type(variable))
		return false;
	if (options->as_stored || !zf_type_is_number(variable->type))
		keep_mask(variable, options);
	if (!zf_type_is_number(variable->type))
		return true;
	if (zf_type_is_time(variable->array->type) && !describe_numpy_time(variable))
		return false;
	unify_packing(variable);
	if (options->as_stored) { /* JSON has lost the type that these have in netCDF */
		cast_attribute(variable, "missing_value");
		cast_attribute(variable, "valid_min");
		cast_attribute(variable, "valid_max");
		cast_attribute(variable, "valid_range");
	} else if (!translate_further(variable, options, survey)) {
		return false;
	}
	cast_attribute(variable, "flag_values");
	cast_attribute(variable, "flag_masks");
	return true;
}
