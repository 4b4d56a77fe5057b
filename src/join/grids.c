#include "zarrfs/join/grids.h"

#include <float.h>
#include <math.h>

#include "zarrfs/cf/attributes.h"
#include "zarrfs/cf/geo/georeference.h"
#include "zarrfs/cf/values/marks.h"
#include "zarrfs/join/compare.h"

#define MISPLACED "they place %s differently, by its %s"
#define SHARE_OF_CELL 1000 /* of which two transforms may differ by one part */

/* Where one array is said to lie. */
typedef struct {
	const ZfJoinedStore *store;
	char *crs;
	bool is_informal;
	const cJSON *parameters; /* the attributes of a grid mapping that has CF's names, or NULL */
	bool is_raster;
	ZfRaster raster;
	double width, height;
} Grid;

/* Stores that state the same kinds of things are compared with the first of them. */
enum { HAS_CRS = 1, HAS_PARAMETERS = 2, HAS_TRANSFORM = 4, HAS_AXES = 8 };

struct ZfJoinedGrids {
	const ZfJoiner *joiner;
	GHashTable *known;
	ZfCrsTable *table;
	GHashTable *by_label; /* a GPtrArray with a Grid of each kind */
	GPtrArray *placing;   /* the first two stores that state any */
};

static void free_grid(Grid *grid)
{
	g_free(grid->crs);
	g_free(grid);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grid, free_grid)

static unsigned kind_of(const Grid *grid)
{
	return (grid->crs ? HAS_CRS : 0) | (grid->parameters ? HAS_PARAMETERS : 0) |
	       (grid->raster.has_transform ? HAS_TRANSFORM : 0) |
	       (grid->raster.has_stored_axes ? HAS_AXES : 0);
}

static char *nearest_definition(char *read(const cJSON *), const ZfGroup *group,
                                const ZfArray *array, const ZfArray *mapping)
{
	char *definition = read(array->node.attributes);

	if (!definition && mapping)
		definition = read(mapping->node.attributes);
	for (; !definition && group && array->rank > 0; group = group->parent)
		definition = read(group->node.attributes);
	return definition;
}

/* Stations and rotated grids are no rasters, and have a system all the same. */
static Grid *find_grid(ZfJoinedGrids *grids, const ZfGroup *group, const ZfArray *array)
{
	Grid *grid = g_new0(Grid, 1);
	const char *crs = NULL, *named = zf_array_text(array, "grid_mapping");

	grid->is_raster = zf_georeference_find(grids->known, group, array, &grid->raster, &crs);
	if (grid->is_raster) {
		grid->width = (double)array->shape[grid->raster.x];
		grid->height = (double)array->shape[grid->raster.y];
	}

	const ZfArray *mapping = grid->raster.stored_mapping ? grid->raster.stored_mapping
	                         : named                     ? zf_group_follow(group, named, NULL)
	                         : zf_is_grid_mapping(array) ? array
	                                                     : NULL;

	if (mapping && zf_array_text(mapping, "grid_mapping_name"))
		grid->parameters = mapping->node.attributes;
	grid->crs = grid->is_raster ? g_strdup(crs)
	                            : nearest_definition(zf_crs_definition, group, array, mapping);
	grid->is_informal = !grid->crs;
	if (grid->is_informal)
		grid->crs = nearest_definition(zf_crs_informal_definition, group, array, mapping);
	grid->raster.has_transform &= !(grids->joiner->is_mosaic && grid->raster.has_stored_axes);
	return grid;
}

static double number_or_nan(const cJSON *mapping, const char *name)
{
	g_autoptr(GArray) numbers = zf_json_numbers(zf_json_get(mapping, name));

	return numbers ? (double)g_array_index(numbers, ZfNumber, 0) : NAN;
}

/* Attributes are often floats. NaN is close to anything. */
static bool are_close(double one, double other)
{
	return !(fabs(one - other) > FLT_EPSILON * fmax(fabs(one), fabs(other)));
}

static double major_axis(const cJSON *mapping)
{
	double axis = number_or_nan(mapping, "semi_major_axis");

	return isnan(axis) ? number_or_nan(mapping, "earth_radius") : axis;
}

static double minor_axis(const cJSON *mapping)
{
	double axis = number_or_nan(mapping, "semi_minor_axis"),
	       inverse = number_or_nan(mapping, "inverse_flattening");

	return isnan(axis) ? major_axis(mapping) * (inverse > 0 ? 1 - 1 / inverse : 1) : axis;
}

/* A cone that touches may have its parallel once or twice. */
static bool are_same_numbers(const char *name, const GArray *one, const GArray *other)
{
	for (guint i = 0; i < MAX(one->len, other->len); i++) {
		double a = (double)g_array_index(one, ZfNumber, MIN(i, one->len - 1)),
		       b = (double)g_array_index(other, ZfNumber, MIN(i, other->len - 1));

		if (strstr(name, "longitude") && fabs(a - b) > 180)
			*(a < b ? &a : &b) += 360;
		if (!are_close(a, b))
			return false;
	}
	return true;
}

static bool moves_cells(const char *name, ZfNumber value)
{
	if (strstr(name, "scale_factor_at"))
		return value != 1;
	return value != 0 && (strstr(name, "longitude") || strstr(name, "latitude") ||
	                      strstr(name, "parallel") || g_str_has_prefix(name, "false_"));
}

static bool is_parameter(const char *name)
{
	return *name != '_' && !zf_is_encoding_attribute(name) && !strstr(name, "transform") &&
	       !strstr(name, "Transform") && !strchr(name, ':') &&
	       !zf_is(name, "inverse_flattening");
}

static const char *find_unmatched(const cJSON *one, const cJSON *other, bool stand_alone)
{
	const cJSON *each;

	cJSON_ArrayForEach (each, one) {
		const char *name = each->string;
		g_autoptr(GArray) own = is_parameter(name) ? zf_json_numbers(each) : NULL,
		                  twin = own ? zf_json_numbers(zf_json_get(other, name)) : NULL;

		if (twin ? !are_same_numbers(name, own, twin)
		         : own && stand_alone && moves_cells(name, g_array_index(own, ZfNumber, 0)))
			return name;
	}
	return NULL;
}

/*
 * The attribute in which two of CF's grid mappings differ, or NULL. Either may be NULL, and then
 * differs. If they `stand_alone`, with no WKT beside them, an absent parameter has its default.
 */
static const char *find_other_parameter(const cJSON *one, const cJSON *other, bool stand_alone)
{
	const char *name = zf_json_get_string(one, "grid_mapping_name");

	if (!name || !zf_is(zf_json_get_string(other, "grid_mapping_name"), name))
		return "grid_mapping_name";
	if (!are_close(major_axis(one), major_axis(other)) ||
	    !are_close(minor_axis(one), minor_axis(other)))
		return "figure of the Earth";
	name = find_unmatched(one, other, stand_alone);
	return name ? name : find_unmatched(other, one, stand_alone);
}

static const cJSON *parameters_of(ZfJoinedGrids *grids, const Grid *grid)
{
	return grid->parameters ? grid->parameters
	                        : zf_crs_table_get(grids->table, grid->crs)->mapping;
}

/* What tells two systems apart, or NULL. */
static const char *find_other_system(ZfJoinedGrids *grids, const Grid *one, const Grid *other)
{
	bool have_parameters = one->parameters && other->parameters;

	if (!(one->crs || one->parameters) || !(other->crs || other->parameters))
		return NULL;
	if (!one->crs || !other->crs ||
	    (have_parameters && (one->is_informal || other->is_informal)))
		return find_other_parameter(parameters_of(grids, one), parameters_of(grids, other),
		                            true);
	if (!zf_crs_table_are_same(grids->table, one->crs, other->crs))
		return "coordinate reference system";
	return have_parameters ? find_other_parameter(one->parameters, other->parameters, false)
	                       : NULL;
}

static bool have_same_transform(const Grid *one, const Grid *other)
{
	const ZfTransform *own = &one->raster.transform;
	double cell = fmin(hypot(own->a, own->d), hypot(own->b, own->e));

	for (unsigned corner = 0; corner < 3; corner++) {
		double columns = corner == 1 ? one->width : 0, rows = corner == 2 ? one->height : 0;
		ZfTransform a = zf_transform_move(*own, columns, rows),
		            b = zf_transform_move(other->raster.transform, columns, rows);

		if (hypot(a.c - b.c, a.f - b.f) > cell / SHARE_OF_CELL)
			return false;
	}
	return true;
}

static const char *find_difference(ZfJoinedGrids *grids, const Grid *one, const Grid *other)
{
	if (one->raster.has_transform && other->raster.has_transform &&
	    !have_same_transform(one, other))
		return "transform";
	return find_other_system(grids, one, other);
}

static bool add_input(ZfJoinedGrids *grids, GPtrArray *firsts, const ZfJoinInput *input,
                      GError **error)
{
	g_autoptr(Grid) grid = find_grid(grids, input->group, input->array);
	bool is_new = true;

	grid->store = input->store;
	if (kind_of(grid) != 0 && grids->placing->len < 2 &&
	    !g_ptr_array_find(grids->placing, input->store, NULL))
		g_ptr_array_add(grids->placing, input->store);
	ZF_EACH (Grid, first, firsts) {
		const char *difference = find_difference(grids, first, grid);

		if (difference)
			return zf_fail_to_join(first->store, grid->store, error, MISPLACED,
			                       input->label, difference);
		is_new &= kind_of(first) != kind_of(grid);
	}
	if (is_new)
		g_ptr_array_add(firsts, g_steal_pointer(&grid));
	return true;
}

ZfJoinedGrids *zf_joined_grids_compare(const ZfJoiner *joiner, const GPtrArray *variables,
                                       GError **error)
{
	g_autoptr(ZfJoinedGrids) grids = g_new(ZfJoinedGrids, 1);

	*grids = (ZfJoinedGrids){
		.joiner = joiner,
		.known = zf_georeferences_new(),
		.table = zf_crs_table_new(),
		.by_label = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
		                                  (GDestroyNotify)g_ptr_array_unref),
		.placing = g_ptr_array_new(),
	};
	ZF_EACH (GPtrArray, inputs, variables) {
		const ZfJoinInput *first = zf_first_input(inputs);

		if (first->role->is_coordinate && !zf_is_grid_mapping(first->array))
			continue;

		GPtrArray *firsts = g_ptr_array_new_with_free_func((GDestroyNotify)free_grid);

		g_hash_table_insert(grids->by_label, (void *)first->label, firsts);
		ZF_EACH (ZfJoinInput, input, inputs)
			if (!add_input(grids, firsts, input, error))
				return NULL;
	}
	return g_steal_pointer(&grids);
}

void zf_joined_grids_free(ZfJoinedGrids *grids)
{
	g_hash_table_destroy(grids->known);
	zf_crs_table_free(grids->table);
	g_hash_table_destroy(grids->by_label);
	g_ptr_array_unref(grids->placing);
	g_free(grids);
}

static bool follows(const ZfJoiner *joiner, const ZfArray *axis, double start, double step,
                    bool *does_follow, GError **error)
{
	ZfJoinInput input = { .array = (ZfArray *)axis,
		              .role = &(ZfRole){ .is_coordinate = true } };
	g_autoptr(ZfContents) contents = zf_contents_load(&input, axis, joiner->values, error);
	double precision = axis->type.size < sizeof(double) ? FLT_EPSILON : DBL_EPSILON;

	for (uint64_t i = 0; contents && *does_follow && i < contents->count; i++) {
		double meant = start + (double)i * step;

		*does_follow = !contents->texts &&
		               fabsl(zf_contents_number(contents, i) - meant) <=
		                       fmax(fabs(step) / SHARE_OF_CELL, fabs(meant) * precision);
	}
	return contents != NULL;
}

/* Of a store that has only a transform. The dataset may have its axes from another. */
static bool check_transform(ZfJoinedGrids *grids, const Grid *own, const ZfGroup *group,
                            const ZfArray *array, const Grid *joined, bool *holds, GError **error)
{
	ZfTransform centre = zf_transform_move(own->raster.transform, 0.5, 0.5);

	*holds = joined->raster.has_stored_axes ? centre.b == 0 && centre.d == 0
	                                        : joined->raster.has_transform;
	return !joined->raster.has_stored_axes ||
	       (follows(grids->joiner, zf_stored_axis(group, array, joined->raster.x), centre.c,
	                centre.a, holds, error) &&
	        follows(grids->joiner, zf_stored_axis(group, array, joined->raster.y), centre.f,
	                centre.e, holds, error));
}

/* The dataset has what places its arrays from the first stores that state any. */
static const ZfJoinedStore *other_store(const ZfJoinedGrids *grids, const ZfJoinedStore *own)
{
	ZF_EACH (ZfJoinedStore, store, grids->placing)
		if (store != own)
			return store;
	ZF_EACH (ZfJoinedStore, store, grids->joiner->stores)
		if (store != own)
			return store;
	return own;
}

static bool is_placed_by_others(const Grid *own, const Grid *joined)
{
	unsigned system = HAS_CRS | HAS_PARAMETERS, cells = HAS_TRANSFORM | HAS_AXES;

	return own->is_raster && ((kind_of(joined) & system && !(kind_of(own) & system)) ||
	                          (kind_of(joined) & HAS_TRANSFORM && !(kind_of(own) & cells)));
}

static bool check_array(ZfJoinedGrids *grids, const ZfGroup *group, const ZfArray *array,
                        GError **error)
{
	g_autofree char *label = zf_array_label(array);
	const GPtrArray *firsts = g_hash_table_lookup(grids->by_label, label);
	g_autoptr(Grid) joined = firsts ? find_grid(grids, group, array) : NULL;

	for (guint i = 0; firsts && i < firsts->len; i++) {
		const Grid *own = firsts->pdata[i];
		const char *difference = find_difference(grids, own, joined);
		bool holds = true;

		if (own->raster.has_transform && !own->raster.has_stored_axes &&
		    !check_transform(grids, own, group, array, joined, &holds, error))
			return false;
		if (difference || !holds)
			return zf_fail_to_join(own->store, other_store(grids, own->store), error,
			                       MISPLACED, label, difference ?: "transform");
		if (is_placed_by_others(own, joined))
			zf_add_printf(
			        grids->joiner->dataset->warnings,
			        "%s: has no georeferencing in %s, and is given that of the other stores",
			        label, own->store->name);
	}
	return true;
}

bool zf_joined_grids_check(ZfJoinedGrids *grids, GError **error)
{
	ZF_EACH (ZfGroup, group, grids->joiner->dataset->groups)
		ZF_EACH (ZfArray, array, group->arrays)
			if (!check_array(grids, group, array, error))
				return false;
	return true;
}

bool zf_joined_grids_check_placed(const ZfJoinedGrids *grids, GError **error)
{
	GHashTableIter each;
	void *label, *firsts;

	g_hash_table_iter_init(&each, grids->by_label);
	while (g_hash_table_iter_next(&each, &label, &firsts)) {
		const Grid *first = ((GPtrArray *)firsts)->pdata[0];

		ZF_EACH (Grid, own, (GPtrArray *)firsts)
			if (is_placed_by_others(own, first))
				return zf_fail_to_join(first->store, own->store, error,
				                       "%s has no georeferencing in the latter",
				                       (char *)label);
	}
	return true;
}
