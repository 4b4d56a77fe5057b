#include "zarrfs/select/shaping/order.h"

#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/geographic.h"
#include "zarrfs/select/kinds.h"
#include "zarrfs/select/term_subject.h"

#define STAYS SIZE_MAX

enum { TIME, OTHER, Y, X };

/* Those that do not stay change places among themselves, in the order of their keys. */
static void arrange(ZfArray *array, const size_t *keys)
{
	size_t order[ZF_MAX_RANK];

	for (size_t d = 0; d < array->rank; d++) {
		order[d] = d;
		for (size_t at = d, before = d; keys[d] != STAYS && before-- > 0;) {
			if (keys[before] != STAYS && keys[order[before]] > keys[d]) {
				order[at] = order[before];
				order[at = before] = d;
			}
		}
	}
	zf_part_transpose(array, order);
}

static char horizontal_axis(const ZfGroup *group, const ZfArray *array, size_t d,
                            const ZfRaster *raster)
{
	const ZfArray *axis = zf_group_find_axis(group, array, d);

	if (raster)
		return (char)(array->axes[d] == raster->y   ? 'Y'
		              : array->axes[d] == raster->x ? 'X'
		                                            : 0);
	return (char)(axis ? zf_grid_axis(axis) ?: zf_geographic_axis(axis)
	                   : zf_horizontal_axis(array->dimensions[d], NULL));
}

/* The vertices of bounds and the characters of a text stay last. */
static void order_for_maps(const ZfGroup *group, ZfArray *array, const ZfRole *role,
                           const ZfRaster *raster)
{
	size_t keys[ZF_MAX_RANK], ys = 0, xs = 0;

	for (size_t d = 0; d < array->rank; d++) {
		char axis = horizontal_axis(group, array, d, raster);

		keys[d] = d == role->time ? TIME : axis == 'Y' ? Y : axis == 'X' ? X : OTHER;
		if (keys[d] == OTHER && d + 1 == array->rank &&
		    (role->bounded || zf_type_equal(array->type, ZF_TYPE(BYTES, 1))))
			keys[d] = STAYS;
		ys += keys[d] == Y;
		xs += keys[d] == X;
	}
	for (size_t d = 0; d < array->rank && (ys != 1 || xs != 1); d++)
		keys[d] = keys[d] == Y || keys[d] == X ? OTHER : keys[d];
	arrange(array, keys);
}

void zf_order_for_maps(const ZfDataset *subset, const ZfRasters *rasters,
                       const char *time_dimension)
{
	g_autoptr(GHashTable) roles = zf_roles_new(subset, time_dimension);

	ZF_EACH (ZfGroup, group, subset->groups)
		ZF_EACH (ZfArray, array, group->arrays)
			if (!array->has_chosen_order && array->rank > 1)
				order_for_maps(group, array, g_hash_table_lookup(roles, array),
				               zf_rasters_get(rasters, array));
}

static void order_as_listed(ZfArray *array, GPtrArray *names)
{
	size_t keys[ZF_MAX_RANK], listed = 0;

	for (size_t d = 0; d < array->rank; d++) {
		g_autofree char *name = zf_array_dimension(array, d);
		guint index;

		keys[d] = g_ptr_array_find_with_equal_func(names, name, g_str_equal, &index)
		                  ? index
		                  : STAYS;
		listed += keys[d] != STAYS;
	}
	arrange(array, keys);
	array->has_chosen_order |= listed > 1;
}

static bool apply(ZfDataset *subset, const ZfStep *step, ZfSearch *search, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free),
	                     arrays = zf_dataset_arrays(subset);

	ZF_EACH (char, word, (GPtrArray *)step->data) {
		g_autofree char *name = zf_dimension_meant(subset, word);

		if (!zf_check_dimension(subset, name, error))
			return false;
		if (g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
			return zf_fail(error, USAGE, "\"%s\" is named twice", name);
		g_ptr_array_add(names, g_steal_pointer(&name));
	}
	ZF_EACH (ZfArray, array, arrays)
		order_as_listed(array, names);
	return true;
}

bool zf_parse_order(ZfSelection *selection, const char *text, GError **error)
{
	static const ZfStepKind kind = { .apply = apply,
		                         .free_data = (GDestroyNotify)g_ptr_array_unref };
	GPtrArray *names = zf_split_list(text);

	zf_selection_add_data(selection, &kind, names);
	return names->len > 1 || zf_fail(error, USAGE, "an order names two dimensions or more");
}
