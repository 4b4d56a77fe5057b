#include "zarrfs/cf/geo/hints.h"

#include "zarrfs/array/part.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/geographic.h"
#include "zarrfs/cf/role.h"

/* A cut has left it one cell, or a list of them. */
static bool is_cut_to_cells(const ZfArray *coordinate)
{
	return coordinate->rank < MIN(coordinate->stored->rank, 2) ||
	       (coordinate->rank == 1 && coordinate->extents[coordinate->axes[0]]);
}

/* xarray also finds a coordinate in the attribute of the group. */
static void list_in_group(ZfGroup *group, const char *name)
{
	const char *list = zf_json_get_string(group->node.attributes, "coordinates") ?: "";
	g_auto(GStrv) words = g_strsplit(list, " ", -1);
	g_autofree char *longer = g_strchug(g_strjoin(" ", list, name, NULL));

	if (!g_strv_contains((const char **)words, name))
		zf_json_set(zf_group_own_attributes(group), "coordinates",
		            cJSON_CreateString(longer));
}

/*
 * CDO reads only the first few of a variable's coordinates, and takes a projected x and y in place
 * of the latitude and longitude, though it cannot place those.
 */
static void list_places_first(ZfGroup *group, ZfArray *array)
{
	g_auto(GStrv) names = g_strsplit(zf_array_text(array, "coordinates") ?: "", " ", -1);
	g_autoptr(GString) places = g_string_new(NULL), others = g_string_new(NULL);
	g_autoptr(GPtrArray) projected = g_ptr_array_new();

	for (char **name = names; *name; name++) {
		const ZfArray *coordinate = **name ? zf_group_follow(group, *name, NULL) : NULL;
		bool is_cut = coordinate && is_cut_to_cells(coordinate);

		if (is_cut && zf_geographic_axis(coordinate))
			g_string_append_printf(places, " %s", *name);
		else if (is_cut && zf_grid_axis(coordinate))
			g_ptr_array_add(projected, *name);
		else if (**name)
			g_string_append_printf(others, " %s", *name);
	}
	if (places->len == 0)
		return;
	zf_part_set_attribute(array, "coordinates", g_string_append(places, others->str)->str + 1);
	ZF_EACH (char, name, projected)
		list_in_group(group, name);
}

static bool has_degrees(const ZfGroup *group, const ZfArray *array, size_t d, const char *units)
{
	const ZfArray *axis = zf_group_find_axis(group, array, d);

	return axis && zf_matches(units, zf_array_text(axis, "units"));
}

/* GDAL gives a grid no system unless it is told one, and CF needs none for plain degrees. */
static void name_system(const ZfGroup *group, ZfArray *array)
{
	if (array->rank >= 2 && has_degrees(group, array, array->rank - 2, "^degrees?_?n") &&
	    has_degrees(group, array, array->rank - 1, "^degrees?_?e") &&
	    !zf_array_attribute(array, "grid_mapping") && !zf_array_attribute(array, "crs"))
		zf_part_set_attribute(array, "crs", "EPSG:4326");
}

void zf_add_hints(ZfDataset *subset, GHashTable *roles)
{
	ZF_EACH (ZfGroup, group, subset->groups) {
		ZF_EACH (ZfArray, array, group->arrays) {
			if (!((const ZfRole *)g_hash_table_lookup(roles, array))->is_coordinate) {
				list_places_first(group, array);
				name_system(group, array);
			} else if (zf_geographic_axis(array) && is_cut_to_cells(array)) {
				zf_part_set_attribute(array, "coordinates",
				                      NULL); /* or CDO takes it for data */
			}
		}
	}
}
