#include "zarrfs/cf/role.h"

#include "zarrfs/base/suggest.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/time/time_units.h"

const ZfNamingAttribute zf_naming_attributes[] = {
	{ "coordinates", false, true },
	{ "bounds", false, true },
	{ "climatology", false, true },
	{ "grid_mapping", false, true },
	{ "cell_measures", true, true },
	{ "formula_terms", true, true },
	{ "ancillary_variables", false, false },
	{ ZF_PERIOD_BOUNDS, false, true },
	{ NULL },
};

bool zf_array_lists(const ZfArray *array, const char *attribute, const char *word)
{
	g_auto(GStrv) words = g_strsplit(zf_array_text(array, attribute) ?: "", " ", -1);

	return g_strv_contains((const char **)words, word);
}

bool zf_holds_times(const ZfArray *coordinate)
{
	const char *units = zf_array_text(coordinate, "units");

	return coordinate->type.kind == ZF_DATETIME || zf_epoch_in(units) ||
	       zf_is(zf_array_text(coordinate, "axis"), "T") ||
	       zf_is(zf_array_text(coordinate, "standard_name"), "time");
}

static bool is_among(const char *text, const char *const *words)
{
	g_autofree char *lower = g_ascii_strdown(text ? text : "", -1);

	return g_strv_contains(words, lower);
}

bool zf_is_longitude(const ZfArray *coordinate)
{
	static const char *const names[] = { "lon", "longitude", NULL };
	static const char *const units[] = { "degrees_east", "degree_east", "degrees_e", "degree_e",
		                             "degreese",     "degreee",     NULL };

	return coordinate->geographic_axis == 'X' || is_among(coordinate->name, names) ||
	       is_among(zf_array_text(coordinate, "standard_name"), names) ||
	       is_among(zf_array_text(coordinate, "units"), units);
}

bool zf_is_latitude(const ZfArray *coordinate)
{
	static const char *const names[] = { "lat", "latitude", NULL };
	static const char *const units[] = {
		"degrees_north", "degree_north", "degrees_n", "degree_n",
		"degreesn",      "degreen",      NULL
	};

	return coordinate->geographic_axis == 'Y' || is_among(coordinate->name, names) ||
	       is_among(zf_array_text(coordinate, "standard_name"), names) ||
	       is_among(zf_array_text(coordinate, "units"), units);
}

static char axis_named(const char *text)
{
	static const char *const x[] = {
		"x", "lon", "longitude", "easting", "projection_x_coordinate", NULL
	};
	static const char *const y[] = {
		"y", "lat", "latitude", "northing", "projection_y_coordinate", NULL
	};

	return (char)(is_among(text, x) ? 'X' : is_among(text, y) ? 'Y' : 0);
}

char zf_horizontal_axis(const char *dimension, const ZfArray *coordinate)
{
	const char *axis = coordinate ? zf_array_text(coordinate, "axis") : NULL;
	const char *name = coordinate ? zf_array_text(coordinate, "standard_name") : NULL;

	return (char)(axis_named(axis) ?: axis_named(name) ?: axis_named(dimension));
}

bool zf_is_vertical(const ZfArray *coordinate)
{
	static const char *const units[] = { "pa",       "hpa",       "mb", "mbar",
		                             "millibar", "millibars", "m",  NULL };

	return zf_is(zf_array_text(coordinate, "axis"), "Z") ||
	       zf_array_attribute(coordinate, "positive") ||
	       is_among(zf_array_text(coordinate, "units"), units);
}

bool zf_is_axis_or_bounds(const ZfArray *array, const ZfRole *role)
{
	return zf_array_is_axis(array->stored) || role->bounded;
}

bool zf_is_named_as_bounds(const ZfArray *array, const ZfArray *coordinate)
{
	static const char *const suffixes[] = { "_bnds", "_bounds", "_bound", NULL };

	return g_str_has_prefix(array->name, coordinate->name) &&
	       is_among(array->name + strlen(coordinate->name), suffixes);
}

bool zf_is_time(const char *dimension, const ZfArray *coordinate)
{
	return (dimension && g_ascii_strcasecmp(dimension, "time") == 0) ||
	       (coordinate && coordinate->rank == 1 && zf_holds_times(coordinate));
}

static size_t find_time(const ZfGroup *group, const ZfArray *array, const char *chosen)
{
	for (size_t d = 0; d < array->rank; d++) {
		g_autofree char *name = zf_array_dimension(array, d);
		const ZfArray *coordinate = zf_group_find_in_scope(group, name);

		if (chosen ? zf_is(name, chosen) : zf_is_time(name, coordinate))
			return d;
	}
	return ZF_NO_AXIS;
}

static void mark_named(GHashTable *roles, const ZfGroup *group, const char *list,
                       const ZfArray *bounded)
{
	g_auto(GStrv) names = g_strsplit_set(list ? list : "", " \t\n,", -1);

	for (char **name = names; *name; name++) {
		ZfRole *role =
		        **name ? g_hash_table_lookup(roles, zf_group_follow(group, *name, NULL))
		               : NULL;

		if (role) {
			role->is_coordinate = true;
			role->bounded = bounded ? bounded : role->bounded;
		}
	}
}

/* Bounds that no attribute names still count from the date of their axis, and have no gaps. */
static void adopt_bounds(GHashTable *roles, const ZfGroup *group, const ZfArray *axis)
{
	if (!zf_array_is_axis(axis->stored) || zf_array_text(axis, "bounds") ||
	    zf_array_text(axis, "climatology"))
		return;
	ZF_EACH (ZfArray, array, group->arrays) {
		const ZfArray *stored = array->stored;

		if (zf_is_named_as_bounds(array, axis) && stored->rank == 2 &&
		    stored->shape[0] == axis->stored->shape[0] && stored->shape[1] == 2 &&
		    zf_is(stored->dimensions[0], axis->stored->name)) {
			ZfRole *role = g_hash_table_lookup(roles, array);

			role->is_coordinate = true;
			role->bounded = axis;
		}
	}
}

/* Of several arrays that claim to bound a coordinate, the first does. */
static void pair_bounds(const ZfDataset *dataset, GHashTable *roles)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(dataset);

	ZF_EACH (ZfArray, array, arrays) {
		const ZfRole *own = g_hash_table_lookup(roles, array);
		ZfRole *role = g_hash_table_lookup(roles, own->bounded);

		if (role && !role->bounds && own->bounded != array)
			role->bounds = array;
	}
}

static void lend_dimensions(const ZfArray *coordinate, ZfArray *bounds)
{
	if (!bounds || bounds->rank != coordinate->rank + 1)
		return;
	for (size_t d = 0; d < coordinate->rank; d++)
		if (bounds->dimensions[d] || bounds->shape[d] != coordinate->shape[d])
			return;
	if (!bounds->dimensions[coordinate->rank])
		memcpy(bounds->dimensions, coordinate->dimensions,
		       coordinate->rank * sizeof *bounds->dimensions);
}

void zf_name_dimensions_of_bounds(ZfDataset *dataset)
{
	ZF_EACH (ZfGroup, group, dataset->groups) {
		ZF_EACH (ZfArray, array, group->arrays) {
			const char *name = zf_array_text(array, "bounds")
			                           ?: zf_array_text(array, "climatology");

			if (name)
				lend_dimensions(array,
				                (ZfArray *)zf_group_follow(group, name, NULL));
		}
	}
}

static void mark_periods(GHashTable *roles, const ZfGroup *group, const char *name)
{
	ZfRole *role = name ? g_hash_table_lookup(roles, zf_group_follow(group, name, NULL)) : NULL;

	if (role)
		role->is_coordinate = role->holds_periods = true;
}

GHashTable *zf_roles_new(const ZfDataset *dataset, const char *time_dimension)
{
	GHashTable *roles = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	ZF_EACH (ZfGroup, group, dataset->groups) {
		ZF_EACH (ZfArray, array, group->arrays) {
			ZfRole role = { find_time(group, array, time_dimension),
				        zf_array_is_axis(array->stored) ||
				                zf_array_is_axis(array) };

			g_hash_table_insert(roles, array, g_memdup2(&role, sizeof role));
		}
	}
	ZF_EACH (ZfGroup, group, dataset->groups) {
		ZF_EACH (ZfArray, array, group->arrays) {
			mark_named(roles, group, zf_array_text(array, "coordinates"), NULL);
			mark_named(roles, group, zf_array_text(array, "bounds"), array);
			mark_named(roles, group, zf_array_text(array, "climatology"), array);
			mark_periods(roles, group, zf_array_text(array, ZF_PERIOD_BOUNDS));
			adopt_bounds(roles, group, array);
		}
	}
	pair_bounds(dataset, roles);
	return roles;
}

GPtrArray *zf_dimension_names(const ZfDataset *dataset)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(dataset);
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

	ZF_EACH (ZfArray, array, arrays) {
		for (size_t d = 0; d < array->rank; d++) {
			g_autofree char *name = zf_array_dimension(array, d);

			if (!g_hash_table_contains(seen, name)) {
				g_hash_table_add(seen, name);
				g_ptr_array_add(names, g_steal_pointer(&name));
			}
		}
	}
	return names;
}

bool zf_check_dimension(const ZfDataset *dataset, const char *name, GError **error)
{
	g_autoptr(GPtrArray) known = zf_dimension_names(dataset);

	if (g_ptr_array_find_with_equal_func(known, name, g_str_equal, NULL))
		return true;
	zf_set_unknown_name(error, "dimension", name, known);
	return false;
}

size_t zf_find_grid(const ZfArray *array, const ZfRole *role, size_t axes[2])
{
	size_t count = 0;

	for (size_t d = array->rank; d-- > 0 && count < 2;)
		if (d != role->time)
			axes[count++] = d;
	return count;
}
