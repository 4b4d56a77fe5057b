#include "zarrfs/view/meaning.h"

#include <math.h>

#include "zarrfs/base/util.h"
#include "zarrfs/view/times.h"
#include "zarrfs/zarr/fill.h"

/* Tools compare these with the stored values, and go wrong in silence if the types differ. */
static const char *const in_variable_type[] = { "missing_value", "valid_min",   "valid_max",
	                                        "valid_range",   "flag_values", "flag_masks" };

bool zf_names_its_dimensions(const ZfArray *array)
{
	array = array->stored;
	for (size_t d = 0; d < array->rank; d++)
		if (array->dimensions[d])
			return true;
	return array->rank == 0 &&
	       (array->node.format == 3 || zf_array_attribute(array, "_ARRAY_DIMENSIONS"));
}

/* Makes `number` what the array would store for it. False if it cannot store it. */
static bool as_stored(const ZfArray *array, ZfNumber *number)
{
	ZfType type = array->type;
	uint64_t element;

	if (type.kind == ZF_FLOAT) {
		bool was_finite = isfinite(*number);

		zf_number_store(type, *number, &element);
		*number = zf_number_load(type, &element);
		return !was_finite || isfinite(*number);
	}
	if (type.kind == ZF_INT && zf_is(zf_array_text(array, "_Unsigned"), "true") &&
	    zf_number_fits(ZF_TYPE(UINT, type.size), *number)) {
		element = (uint64_t)*number;
		*number = zf_number_load(type, &element);
	}
	return zf_number_fits(type, *number);
}

static GArray *stored_numbers(const ZfArray *array, const cJSON *json)
{
	g_autoptr(GArray) numbers = zf_json_numbers(json);
	ZfNumber number;

	if (!numbers && zf_fill_from_base64(json, &number))
		numbers = g_array_append_val(g_array_new(false, false, sizeof number), number);
	for (size_t i = 0; numbers && i < numbers->len; i++)
		if (!as_stored(array, &g_array_index(numbers, ZfNumber, i)))
			return NULL;
	return g_steal_pointer(&numbers);
}

bool zf_find_mask(const ZfArray *array, const ZfViewOptions *options, ZfNumber *mask)
{
	if (!zf_type_is_number(array->type))
		return false;

	g_autoptr(GArray) stated = stored_numbers(array, zf_array_attribute(array, "_FillValue"));

	if (stated && stated->len == 1) {
		*mask = g_array_index(stated, ZfNumber, 0);
		return true;
	}
	*mask = zf_number_load(array->type, array->fill);
	return array->node.format == 2 && array->states_fill && !options->fill_is_data &&
	       zf_names_its_dimensions(array);
}

static void set_in_variable_type(ZfVariable *variable, const char *name, const ZfNumber *numbers,
                                 size_t count)
{
	zf_attributes_set_numbers(variable->attributes, name, variable->type, numbers, count)
	        ->follows_variable = true;
}

/* A converter may have left a v2 mask in the place where v3 keeps only a default. */
static void note_unmasked_fill(const ZfArray *array, const ZfNotes *notes)
{
	ZfNumber fill =
	        zf_type_is_number(array->type) ? zf_number_load(array->type, array->fill) : 0;

	if (array->node.format == 3 && fill != 0 && !isnan(fill) &&
	    !zf_array_attribute(array, "missing_value"))
		zf_note(notes, "there is no _FillValue, so the v3 fill_value %Lg counts as data",
		        fill);
}

static void warn_of_two_masks(const ZfArray *array, ZfNumber mask, const ZfNotes *warnings)
{
	ZfNumber fill = zf_number_load(array->type, array->fill);

	if (array->node.format == 2 && array->states_fill && zf_type_is_number(array->type) &&
	    !isnan(fill) && fill != mask)
		zf_note(warnings,
		        "netCDF masks the _FillValue %Lg, where xarray masks the fill_value %Lg",
		        mask, fill);
}

static void set_mask(ZfVariable *variable, const ZfViewOptions *options, const ZfNotes *notes,
                     const ZfNotes *warnings)
{
	const cJSON *stated = zf_array_attribute(variable->array, "_FillValue");
	ZfNumber mask = ZF_NOT_A_TIME;

	if (zf_type_is_time(variable->array->type) ||
	    zf_find_mask(variable->array, options, &mask)) {
		set_in_variable_type(variable, "_FillValue", &mask, 1);
		warn_of_two_masks(variable->array, mask, warnings);
		return;
	}
	zf_attributes_remove(variable->attributes, "_FillValue");
	if (!stated)
		note_unmasked_fill(variable->array, notes);
	else if (!zf_is(cJSON_GetStringValue(stated), ""))
		zf_note(notes,
		        "_FillValue is left out of netCDF: it is not a number of the variable's type");
}

static void cast_attributes(ZfVariable *variable, const ZfNotes *notes)
{
	for (size_t i = 0; i < G_N_ELEMENTS(in_variable_type); i++) {
		const char *name = in_variable_type[i];
		const ZfAttribute *attribute = zf_attributes_find(variable->attributes, name);
		g_autoptr(GArray) numbers =
		        attribute ? stored_numbers(variable->array, attribute->json) : NULL;

		if (numbers)
			set_in_variable_type(variable, name, (ZfNumber *)numbers->data,
			                     numbers->len);
		else if (attribute)
			zf_note(notes, "%s does not fit the variable's type, and keeps its own",
			        name);
	}
}

/* Their type is the type that values unpack to. Only NCZarr can say that it is float. */
static void unify_packing(GPtrArray *attributes)
{
	const ZfAttribute *pair[] = { zf_attributes_find(attributes, "scale_factor"),
		                      zf_attributes_find(attributes, "add_offset") };
	bool all_float = true;

	for (size_t i = 0; i < 2; i++)
		all_float &= !pair[i] || zf_type_equal(pair[i]->type, ZF_TYPE(FLOAT, 4));
	for (size_t i = 0; i < 2 && !all_float; i++) {
		g_autoptr(GArray) numbers = pair[i] ? zf_json_numbers(pair[i]->json) : NULL;

		if (numbers)
			zf_attributes_set_numbers(attributes, pair[i]->name, ZF_TYPE(FLOAT, 8),
			                          (ZfNumber *)numbers->data, numbers->len);
	}
}

/* A variable that has a finite mark for missing data keeps it, so that one value masks both. */
static void replace_nan(ZfVariable *variable, ZfNumber value, const ZfNotes *notes)
{
	const ZfAttribute *marks[] = { zf_attributes_find(variable->attributes, "missing_value"),
		                       zf_attributes_find(variable->attributes, "_FillValue") };

	variable->encoding.nan_fill_is_new = true;
	for (size_t i = 0; i < 2; i++) {
		if (marks[i] && marks[i]->follows_variable &&
		    isfinite(zf_attribute_number(marks[i], 0))) {
			value = zf_attribute_number(marks[i], 0);
			variable->encoding.nan_fill_is_new = false;
		}
	}
	if (marks[0] && marks[0]->follows_variable && marks[0]->count == 1 &&
	    isnan(zf_attribute_number(marks[0], 0)))
		set_in_variable_type(variable, "missing_value", &value, 1);
	set_in_variable_type(variable, "_FillValue", &value, 1);
	variable->encoding.fills_nan = true;
	variable->encoding.nan_fill = (double)value;
	zf_note(notes, "NaN is shown as the _FillValue %Lg in netCDF", value);
}

static bool choose_type(ZfVariable *variable, const ZfNotes *notes, const ZfNotes *warnings)
{
	ZfType from = variable->array->type, to = from;

	if (from.kind == ZF_COMPLEX) {
		zf_note(warnings, "left out of netCDF, which has no complex numbers");
		return false;
	}
	if (from.kind == ZF_BOOL) {
		to = ZF_TYPE(INT, 1);
		zf_attributes_set_text(variable->attributes, "dtype", "bool");
		zf_note(notes, "bool is shown as byte in netCDF");
	} else if (from.kind == ZF_FLOAT && from.size == 2) {
		to = ZF_TYPE(FLOAT, 4);
		zf_note(notes, "float16 is widened to float in netCDF");
	} else if (from.kind == ZF_UNICODE) {
		to = ZF_TYPE(BYTES, from.size);
		zf_attributes_set_text(variable->attributes, "_Encoding", "utf-8");
		zf_note(notes, "UTF-32 text is shown as UTF-8 characters in netCDF");
	} else if (zf_type_is_time(from)) {
		to = ZF_TYPE(INT, 8);
	}
	variable->encoding = (ZfEncoding){ from, to };
	variable->type = to.kind == ZF_BYTES ? ZF_CHAR : to;
	return true;
}

bool zf_give_meaning(ZfVariable *variable, const ZfViewOptions *options, const ZfNotes *notes,
                     const ZfNotes *warnings)
{
	if (!choose_type(variable, notes, warnings))
		return false;
	set_mask(variable, options, notes, warnings);
	if (!zf_type_is_number(variable->type))
		return true;
	cast_attributes(variable, notes);
	unify_packing(variable->attributes);
	if (variable->type.kind == ZF_FLOAT && !isnan(options->nan_fill) &&
	    !variable->role->is_coordinate)
		replace_nan(variable, options->nan_fill, notes);
	return zf_express_time(variable, options->time_unit, notes, warnings);
}
