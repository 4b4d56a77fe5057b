#include "zarrfs/join/cells.h"

#include <math.h>

#include "zarrfs/cf/geo/geographic.h"
#include "zarrfs/cf/geo/georeference.h"
#include "zarrfs/cf/values/packing.h"
#include "zarrfs/join/compare.h"

/* The usual names of variables that say which station, or which projection, a store is of. */
#define STATION "^(epsg|(station|stn|site|gau?ge|wmo|platform)s?_?(id|name|code|no|num|number)?s?)$"
#define LABEL "(^|_)(id|name)s?$|(?-i:[a-z](Id|ID|Name)s?$)|^(com|riv|hru|seg|reach|st)id$"
#define LEVEL "^(p?lev(el)?|(air_)?pressure(_level)?|height|depth|altitude|z)$"
#define NO_UNITS "^\\s*(1|-|none|n/a|count|index|unitless|dimensionless)?\\s*$"

static bool has_units(const ZfArray *array)
{
	return zf_array_text(array, "units") &&
	       !zf_matches(NO_UNITS, zf_array_text(array, "units"));
}

/* xarray gives one the dimension along which it has joined files. */
bool zf_input_is_grid_mapping(const ZfJoinInput *input)
{
	return zf_is_grid_mapping(input->array) &&
	       (zf_array_size(input->array) <= 1 ||
	        (input->array->rank == 1 && input->role->time == 0));
}

static bool is_data(const ZfJoinedStore *store, const ZfArray *array)
{
	ZfJoinInput input = { .array = (ZfArray *)array,
		              .role = g_hash_table_lookup(store->roles, array) };

	return !input.role->is_coordinate && !zf_input_is_grid_mapping(&input);
}

bool zf_input_is_data(const ZfJoinInput *input)
{
	return is_data(input->store, input->array);
}

static size_t main_rank(const ZfJoinInput *input)
{
	size_t rank = 1;

	ZF_EACH (ZfArray, array, input->group->arrays)
		if (array->rank > rank && is_data(input->store, array))
			rank = array->rank;
	return rank;
}

static bool is_main_variable(const ZfJoinedStore *store, const ZfArray *array, size_t rank)
{
	return array->rank == rank && is_data(store, array) && !zf_type_is_text(array->type) &&
	       !zf_geographic_axis(array);
}

bool zf_input_is_main_variable(const ZfJoinInput *input)
{
	return is_main_variable(input->store, input->array, main_rank(input));
}

bool zf_share_a_main_variable(const ZfJoinInput *one, const ZfJoinInput *other)
{
	size_t rank = main_rank(one);

	ZF_EACH (ZfArray, array, one->group->arrays)
		if (is_main_variable(one->store, array, rank) &&
		    zf_group_find(other->group, array->name))
			return true;
	return false;
}

/* Bounds that nothing declares are as small as a list. */
bool zf_input_outranks_data_along(const ZfJoinInput *input, const char *dimension)
{
	ZF_EACH (ZfArray, array, input->group->arrays)
		if (zf_find_dimension(array, dimension) != ZF_NO_AXIS &&
		    array->rank > input->array->rank && is_data(input->store, array) &&
		    !(array->rank == 2 && array->shape[1] == 2 &&
		      zf_matches("b(ou)?nds$", array->name)))
			return false;
	return true;
}

static bool is_term_of_a_formula(const ZfJoinInput *input)
{
	ZF_EACH (ZfArray, array, input->group->arrays)
		if (zf_array_lists(array, "formula_terms", input->array->name))
			return input->array->rank <= 1;
	return false;
}

/* A position that moves with time is data like any other, unless it is declared. */
bool zf_input_identifies_cells(const ZfJoinInput *input)
{
	const ZfArray *array = input->array;

	if (input->role->bounded ||
	    (!input->role->is_coordinate && input->role->time != ZF_NO_AXIS))
		return false;
	return zf_geographic_axis(array) ||
	       zf_horizontal_axis(array->rank == 1 ? array->name : NULL, array) ||
	       zf_array_attribute(array, "cf_role") || is_term_of_a_formula(input) ||
	       (array->rank == 0 && zf_matches(STATION, array->name));
}

bool zf_input_is_level(const ZfJoinInput *input)
{
	const ZfArray *array = input->array;

	return array->rank == 0 && input->role->is_coordinate &&
	       (zf_is_vertical(array) || zf_matches(LEVEL, array->name) ||
	        zf_matches(LEVEL, zf_array_text(array, "standard_name")));
}

/* The letters of a file's name, or a list of sources, lie along dimensions that no number has. */
static bool lies_beside_numbers(const ZfJoinInput *input)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(input->store->dataset);

	for (size_t d = 0; d < input->array->rank; d++) {
		const char *name = input->array->dimensions[d];

		ZF_EACH (ZfArray, array, arrays)
			if (!zf_type_is_text(array->type) &&
			    (!name || zf_find_dimension(array, name) != ZF_NO_AXIS))
				return true;
	}
	return false;
}

bool zf_input_labels_cells(const ZfJoinInput *input)
{
	const ZfArray *array = input->array;

	return array->rank > 0 && !input->role->bounded && input->role->time == ZF_NO_AXIS &&
	       !zf_holds_times(array) &&
	       (zf_type_is_text(array->type)
	                ? lies_beside_numbers(input)
	                : input->role->is_coordinate || zf_matches(STATION, array->name) ||
	                          zf_matches(LABEL, array->name));
}

bool zf_input_may_number_cells(const ZfJoinInput *input)
{
	const ZfArray *own = input->array;

	if (own->rank != 1 || input->role->time != ZF_NO_AXIS || !zf_type_is_integer(own->type) ||
	    zf_is_packed(own) || zf_array_attribute(own, "units") ||
	    zf_array_attribute(own, "flag_meanings"))
		return false;
	ZF_EACH (ZfArray, array, input->group->arrays)
		if (array != own && array->rank > 0 && is_data(input->store, array))
			return true;
	return false;
}

static bool only_counts(const ZfContents *axis)
{
	for (uint64_t i = 0; !axis->texts && i < axis->count; i++)
		if (zf_contents_number(axis, i) != (zf_contents_number(axis, 0) == 1) + (ZfNumber)i)
			return false;
	return !axis->texts;
}

bool zf_find_telling_axes(const ZfJoinInput *input, const ZfValues *values, bool *has_them,
                          GError **error)
{
	*has_them = true;
	for (size_t d = 0; *has_them && d < input->array->rank; d++) {
		ZfJoinInput axis = *input;

		axis.array = (ZfArray *)zf_group_find_axis(input->group, input->array, d);
		axis.role = g_hash_table_lookup(input->store->roles, axis.array);
		*has_them = axis.array != NULL;
		if (!axis.array || has_units(axis.array))
			continue;

		g_autoptr(ZfContents) contents = zf_contents_load(&axis, axis.array, values, error);

		if (!contents)
			return false;
		*has_them = !only_counts(contents);
	}
	return true;
}

/* The same for the same numbers in any order. Sorting millions of stations would take a second. */
typedef struct {
	uint64_t count, sum;
} Tally;

/* The last step of SplitMix64, so that different lists are unlikely to have one sum. */
static uint64_t scramble(double number)
{
	uint64_t bits = zf_load_le(&number, sizeof number);

	bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
	return bits ^ bits >> 31;
}

static bool tally_values(const ZfJoinInput *input, const ZfValues *values, Tally *tally,
                         GError **error)
{
	g_autoptr(ZfContents) contents = zf_contents_load(input, input->array, values, error);

	*tally = (Tally){ 0 };
	for (uint64_t i = 0; contents && !contents->texts && i < contents->count; i++) {
		double number = (double)zf_contents_number(contents, i) + 0.0; /* -0 is 0 */

		if (!isnan(number)) {
			tally->count++;
			tally->sum += scramble(number);
		}
	}
	return contents != NULL;
}

/*
 * Whatever a list is called, the same values in another order give the stations away. Digests that
 * agree by chance could only refuse a join.
 */
static bool find_reordering(const ZfJoinInput *one, const ZfJoinInput *other,
                            const ZfValues *values, bool *is_reordered, GError **error)
{
	Tally first, second;

	if (!tally_values(one, values, &first, error) ||
	    !tally_values(other, values, &second, error))
		return false;
	*is_reordered = first.count == second.count && first.count > 1 && first.sum == second.sum;
	return true;
}

bool zf_difference_is_in_cells(const ZfJoinInput *one, const ZfJoinInput *other,
                               const ZfValues *values, bool *is_in_cells, GError **error)
{
	bool is_label = zf_input_labels_cells(one) || zf_input_labels_cells(other), has_axes;

	*is_in_cells = zf_input_identifies_cells(one) || zf_input_identifies_cells(other);
	if (*is_in_cells || !(is_label || (one->array->rank == 1 && zf_is_compared_whole(one))))
		return true;
	if (!zf_find_telling_axes(one, values, &has_axes, error))
		return false;
	*is_in_cells = is_label && !has_axes;
	return has_axes || is_label || find_reordering(one, other, values, is_in_cells, error);
}
