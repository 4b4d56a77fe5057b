#include "zarrfs/view/times.h"

#include "zarrfs/base/error.h"
#include "zarrfs/plan/calendar.h"

const char *zf_time_unit(const char *text)
{
	const ZfTimeUnit *unit = zf_find_time_unit(text, strlen(text));

	return unit ? unit->name : NULL;
}

static bool describe_numpy_time(ZfVariable *variable, const ZfNotes *notes, const ZfNotes *warnings)
{
	ZfType type = variable->array->type;
	ZfEncoding *encoding = &variable->encoding;
	const ZfTimeUnit *unit = zf_count_numpy_time(encoding);

	if (type.kind == ZF_TIMEDELTA && encoding->months_to_days) {
		zf_note(warnings,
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
	zf_note(notes, "NumPy times are shown as int64 %s in netCDF", text);
	return true;
}

static void coarsen(ZfVariable *variable, const ZfTimeUnit *from, const ZfTimeUnit *to,
                    const char *since, const ZfNotes *notes)
{
	static const char *const outdated[] = { "valid_min", "valid_max", "valid_range",
		                                "actual_range" };
	g_autofree char *text = g_strconcat(to->name, since, NULL);
	int64_t ratio = 1;

	for (const ZfTimeUnit *unit = from; unit < to; unit++)
		if (__builtin_mul_overflow(ratio, unit->per_next, &ratio))
			ratio = INT64_MAX;

	/* A multiplier is applied after the division, so the two must share no factor. */
	int64_t common = MAX(variable->encoding.multiply, 1);

	for (int64_t other = ratio, rest; other; common = other, other = rest)
		rest = common % other;
	variable->encoding.multiply /= common;
	variable->encoding.divide = ratio / common;
	for (size_t i = 0; i < G_N_ELEMENTS(outdated); i++)
		zf_attributes_remove(variable->attributes, outdated[i]);
	if (zf_attributes_find(variable->attributes, "units"))
		zf_attributes_set_text(variable->attributes, "units", text);
	zf_note(notes, "%s are shown as %s in netCDF", from->name, to->name);
}

static void keep_marks(ZfVariable *variable)
{
	const char *const names[] = { "_FillValue", "missing_value" };
	ZfEncoding *encoding = &variable->encoding;

	/* xarray writes this one with no attribute. */
	encoding->marks[encoding->mark_count++] = ZF_NOT_A_TIME;
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const ZfAttribute *mark = zf_attributes_find(variable->attributes, names[i]);

		if (mark && mark->follows_variable)
			encoding->marks[encoding->mark_count++] = zf_attribute_number(mark, 0);
	}
}

bool zf_check_coarsening(const ZfVariable *variable, GError **error)
{
	const ZfAttribute *offset = zf_attributes_find(variable->attributes, "add_offset");
	const ZfAttribute *marks = zf_attributes_find(variable->attributes, "missing_value");

	return ((!offset ||
	         (zf_type_is_number(offset->type) && zf_attribute_number(offset, 0) == 0)) &&
	        (!marks || marks->count == 1)) ||
	       zf_fail(error, UNSUPPORTED, "%s has an add_offset, or several missing values",
	               variable->name);
}

bool zf_express_time(ZfVariable *variable, const char *coarser_unit, const ZfNotes *notes,
                     const ZfNotes *warnings)
{
	keep_marks(variable);
	if (zf_type_is_time(variable->array->type) &&
	    !describe_numpy_time(variable, notes, warnings))
		return false;

	const char *own = zf_attribute_text(zf_attributes_find(variable->attributes, "units"));
	const ZfArray *bounded = variable->role->bounded;
	const char *text = own || !bounded ? own : zf_array_text(bounded, "units");
	const char *since = text ? strstr(text, " since ") : NULL;
	const ZfTimeUnit *from = since ? zf_find_time_unit(text, since - text) : NULL;
	const ZfTimeUnit *to =
	        coarser_unit ? zf_find_time_unit(coarser_unit, strlen(coarser_unit)) : NULL;

	if (!from || !variable->role->is_coordinate)
		return true;
	if (to && from < to)
		coarsen(variable, from, to, since, notes);
	else if (own && from < zf_find_time_unit("s", 1))
		zf_note(warnings,
		        "CDO cannot read times in %s; for CDO, mount with --time-unit seconds",
		        from->name);
	return true;
}
