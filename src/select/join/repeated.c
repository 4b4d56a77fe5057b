#include "zarrfs/select/join/repeated.h"

#include "zarrfs/base/util.h"
#include "zarrfs/select/join/axis.h"

static bool places_cells(const ZfArray *array)
{
	return array->rank > 0 && (zf_is_latitude(array) || zf_is_longitude(array));
}

static bool is_term_of_a_formula(const ZfVariableCopy *copy)
{
	ZF_EACH (ZfArray, array, copy->group->arrays) {
		const char *terms = zf_array_text(array, "formula_terms");
		g_auto(GStrv) words = g_strsplit(terms ? terms : "", " ", -1);

		if (g_strv_contains((const char **)words, copy->array->name))
			return copy->array->rank <= 1;
	}
	return false;
}

/* The corners of a curvilinear grid are many, and follow its centres. */
static bool tells_what_cells_are(const ZfVariableCopy *copy)
{
	return copy->role->bounded ? copy->role->bounded->rank <= 1
	                           : copy->role->is_coordinate || places_cells(copy->array) ||
	                                     zf_array_attribute(copy->array, "cf_role") ||
	                                     is_term_of_a_formula(copy);
}

bool zf_is_compared(const GPtrArray *copies)
{
	return copies->len > 1 && tells_what_cells_are(copies->pdata[0]);
}

bool zf_copy_is_data(const ZfVariableCopy *copy)
{
	return !copy->role->is_coordinate &&
	       !zf_array_attribute(copy->array, "grid_mapping_name") &&
	       !zf_array_attribute(copy->array, "crs_wkt") &&
	       !zf_array_attribute(copy->array, "spatial_ref");
}

/* As opposed to a mask or the like, which each store of another variable may have too. */
static bool is_main_variable(const ZfVariableCopy *copy)
{
	size_t rank = 1;

	ZF_EACH (ZfArray, array, copy->group->arrays)
		if (!((const ZfRole *)g_hash_table_lookup(copy->store->roles, array))
		             ->is_coordinate)
			rank = MAX(rank, array->rank);
	return zf_copy_is_data(copy) && copy->array->rank == rank;
}

static bool share_a_main_variable(const ZfVariableCopy *one, const ZfVariableCopy *other)
{
	ZF_EACH (ZfArray, array, one->group->arrays) {
		ZfVariableCopy copy = { .store = one->store,
			                .group = one->group,
			                .array = array,
			                .role = g_hash_table_lookup(one->store->roles, array) };

		if (is_main_variable(&copy) && zf_group_find(other->group, array->name))
			return true;
	}
	return false;
}

/* In a stack it gets the new dimension. Elsewhere a scalar is left out, unless it is a variable's
 * level. */
static bool may_differ(const ZfJoinOptions *options, const ZfVariableCopy *one,
                       const ZfVariableCopy *other)
{
	if (options->stack)
		return !(one->role->is_coordinate && places_cells(one->array)) &&
		       !(one->role->bounded && one->role->bounded->rank > 0);
	return (one->role->bounded ? one->role->bounded : one->array)->rank == 0 &&
	       one->role->is_coordinate &&
	       !(zf_is_vertical(one->array) && share_a_main_variable(one, other));
}

bool zf_check_repeated(const GPtrArray *copies, const ZfJoinOptions *options,
                       bool has_joined_dimension, const ZfValues *values,
                       const ZfVariableCopy **differing, GError **error)
{
	const ZfVariableCopy *first = copies->pdata[0];
	g_autofree char *label = zf_array_label(first->array);

	if (copies->len == 1 || zf_array_is_axis(first->array))
		return true;
	if (!has_joined_dimension && !options->stack && is_main_variable(first))
		return zf_fail_to_join(
		        first->store, ((ZfVariableCopy *)copies->pdata[1])->store, error,
		        "they overlap, since both have %s and the coordinates of its dimensions are equal; --stack would put them side by side, by a scalar coordinate if you name one",
		        label);
	if (!zf_check_all_alike(copies, ZF_NO_AXIS, error) ||
	    (zf_is_compared(copies) && !zf_find_differing(copies, values, differing, error)))
		return false;
	return !*differing || may_differ(options, first, *differing) ||
	       zf_fail_to_join(first->store, (*differing)->store, error,
	                       "the coordinate %s differs", label);
}
