#include "zarrfs/cf/as_stored.h"

#include <math.h>

#include "zarrfs/base/util.h"
#include "zarrfs/cf/gaps.h"
#include "zarrfs/cf/marks.h"
#include "zarrfs/cf/times.h"

void zf_stored_set_mask(ZfVariable *variable, bool fill_is_data)
{
	const cJSON *stated = zf_array_attribute(variable->array, "_FillValue");
	ZfNumber mask = ZF_NOT_A_TIME;

	zf_note_doubtful_fill(variable, NULL);
	if (zf_type_is_time(variable->array->type) ||
	    zf_find_mask(variable->array, fill_is_data, &mask)) {
		zf_variable_set(variable, "_FillValue", &mask, 1);
		return;
	}
	zf_attributes_remove(variable->attributes, "_FillValue");
	if (stated && !zf_is(cJSON_GetStringValue(stated), ""))
		zf_note(&variable->notes,
		        "_FillValue is left out of netCDF: it is not a number of the variable's type");
}

/* NaN if there is none. */
static ZfNumber first_mark(const ZfVariable *variable, const char *name)
{
	const ZfAttribute *mark = zf_variable_get(variable, name);

	return mark && mark->follows_variable ? zf_attribute_number(mark, 0) : NAN;
}

/* A variable that has a finite mark for missing data keeps it, so that one value masks both. */
void zf_stored_replace_nan(ZfVariable *variable, double nan_fill)
{
	if (variable->type.kind != ZF_FLOAT || isnan(nan_fill) || variable->role->is_coordinate)
		return;

	const ZfAttribute *missing = zf_variable_get(variable, "missing_value");
	ZfEncoding *encoding = &variable->encoding;
	ZfNumber own = isfinite(first_mark(variable, "_FillValue"))
	                       ? first_mark(variable, "_FillValue")
	                       : first_mark(variable, "missing_value");

	encoding->unifies_gaps = true;
	encoding->fill_is_new = !isfinite(own);
	encoding->fill = isfinite(own) ? own : nan_fill;
	if (missing && missing->follows_variable && missing->count == 1 &&
	    isnan(zf_attribute_number(missing, 0)))
		zf_variable_set(variable, "missing_value", &encoding->fill, 1);
	zf_variable_set(variable, "_FillValue", &encoding->fill, 1);
	zf_note(&variable->notes, "NaN is shown as the _FillValue %Lg in netCDF", encoding->fill);
}

static void coarsen(ZfVariable *variable, const ZfTimeUnit *from, const ZfTimeUnit *to,
                    const char *since)
{
	g_autofree char *text = g_strconcat(to->name, since, NULL);

	zf_rescaling_append(&variable->encoding.time, zf_unit_attoseconds(from), 0,
	                    zf_unit_attoseconds(to));
	zf_remove_ranges(variable);
	if (zf_variable_get(variable, "units"))
		zf_attributes_set_text(variable->attributes, "units", text);
	zf_note(&variable->notes, "%s are shown as %s in netCDF", from->name, to->name);
}

void zf_stored_coarsen_time(ZfVariable *variable, const ZfCfOptions *options)
{
	const char *own = zf_attribute_text(zf_variable_get(variable, "units"));
	const ZfArray *bounded = variable->role->bounded;
	const char *text = own || !bounded ? own : zf_array_text(bounded, "units");
	const char *since = text ? strstr(text, " since ") : NULL;
	const ZfTimeUnit *from = since ? zf_find_time_unit(text, since - text) : NULL;
	const ZfTimeUnit *to = zf_time_unit_named(options->time_unit);
	ZfEncoding *encoding = &variable->encoding;
	bool is_coordinate = from && variable->role->is_coordinate;

	if (is_coordinate && to && from < to)
		coarsen(variable, from, to, since);
	else if (is_coordinate && own && from < zf_time_unit_named("seconds"))
		zf_note(&variable->warnings,
		        "CDO cannot read times in %s; for CDO, mount with --time-unit seconds",
		        from->name);
	if (!zf_rescaling_changes(&encoding->time))
		return;
	encoding->time.rounds = options->round_times;
	zf_marks_add(&encoding->marks, ZF_NOT_A_TIME); /* which xarray writes with no attribute */
	zf_marks_add(&encoding->marks, first_mark(variable, "_FillValue"));
	zf_marks_add(&encoding->marks, first_mark(variable, "missing_value"));
}
