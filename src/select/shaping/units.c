/* The steps of `units` and `unpack`. */
#include "zarrfs/select/kinds.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/values/units.h"
#include "zarrfs/select/places/surface.h"
#include "zarrfs/select/shaping/conversion.h"
#include "zarrfs/select/subset.h"

/* A difference of 1 K is one of 1 degC. */
static bool holds_differences(const ZfArray *array)
{
	return zf_matches("difference", zf_array_text(array, "units_metadata")) ||
	       zf_matches(": *(standard_deviation|range|mean_absolute_deviation)",
	                  zf_array_text(array, "cell_methods")) ||
	       zf_matches("_anomaly$|^(change|difference)_|standard_error",
	                  zf_array_text(array, "standard_name"));
}

static bool convert_numbers(ZfDataset *subset, ZfArray *array, const ZfRole *role, const char *from,
                            const char *to, ZfSearch *search, GError **error)
{
	g_autoptr(GError) cause = NULL;
	ZfPacking change;

	if (!from)
		return zf_fail(error, USAGE,
		               "it states no units; give them first, as in attrs/%s:units=K",
		               array->name);
	if (zf_epoch_in(from) || zf_epoch_in(to))
		return zf_fail(
		        error, USAGE,
		        "\"%s\" cannot become \"%s\": they are not both dates in a known calendar",
		        from, to);
	if (!zf_units_convert(from, to, &change, &cause))
		return zf_fail(error, USAGE,
		               "%s; an earlier attrs/%s:units=... can restate its own",
		               cause->message, array->name);
	if (holds_differences(array))
		change.offset = 0;
	if ((change.scale != 1 || change.offset != 0) &&
	    !zf_convert(subset, array, role, change, search, error))
		return false;
	zf_part_set_attribute(array, "units", to);
	return true;
}

static bool convert_one(ZfDataset *subset, const ZfTerm *term, ZfSearch *search, GError **error)
{
	g_autoptr(GHashTable) roles = zf_roles_new(subset, NULL);
	ZfArray *array = (ZfArray *)zf_find_variable_meant(subset, term->name, error);
	const char *to = zf_term_first(term)->from;
	ZfTimeUnits time;

	if (!array)
		return false;

	const ZfRole *role = g_hash_table_lookup(roles, array);
	ZfArray *bounds = (ZfArray *)role->bounds;
	const char *from = zf_array_text(array, "units");

	if (term->items->len > 1 || !to)
		return zf_fail(error, USAGE, "give one unit for each variable");
	if (role->bounded)
		return zf_fail(error, USAGE, "these are bounds, and follow the units of %s",
		               role->bounded->name);
	if (zf_is_mapped_axis(subset, search, array))
		return zf_fail(
		        error, USAGE,
		        "its grid mapping counts in its present units, and other units would move the grid");
	if (zf_find_time_units(array, &time))
		return zf_count_anew(array, bounds, (ZfCounting){ .units = to }, search, error);
	return (!bounds || !from ||
	        convert_numbers(subset, bounds, g_hash_table_lookup(roles, bounds),
	                        zf_array_text(bounds, "units") ?: from, to, search, error)) &&
	       convert_numbers(subset, array, role, from, to, search, error);
}

static bool convert_as_asked(ZfDataset *subset, const ZfStep *step, ZfSearch *search,
                             GError **error)
{
	ZF_EACH (ZfTerm, term, step->terms)
		if (!convert_one(subset, term, search, error))
			return zf_fail_in_term(term, error);
	return true;
}

bool zf_parse_units(ZfSelection *selection, const char *text, GError **error)
{
	static const ZfStepKind kind = { .apply = convert_as_asked, .form = "VARIABLE=UNITS" };

	return zf_selection_add_terms(selection, &kind, text, error);
}

static bool unpack_all(ZfDataset *subset, const ZfStep *step, ZfSearch *search, GError **error)
{
	g_autoptr(GHashTable) roles = zf_roles_new(subset, NULL);
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(subset);

	ZF_EACH (ZfArray, array, arrays)
		if (zf_type_is_number(array->type) && zf_is_packed(array) &&
		    !zf_convert(subset, array, g_hash_table_lookup(roles, array),
		                (ZfPacking){ .scale = 1 }, search, error))
			return false;
	return true;
}

static bool check_packed(ZfDataset *subset, const ZfStep *step, ZfSearch *search, GError **error)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(subset);

	ZF_EACH (ZfArray, array, arrays)
		if (array->conversion && zf_is_packed(array->stored))
			return zf_fail(error, USAGE, "%s has been unpacked already", array->name);
	return true;
}

bool zf_parse_unpack(ZfSelection *selection, const char *text, GError **error)
{
	static const ZfStepKind kinds[] = { { .apply = check_packed }, { .apply = unpack_all } };
	bool does;

	return zf_parse_yes_or_no(text, &does, error) &&
	       zf_selection_add_name(selection, &kinds[does], text);
}
