#include "zarrfs/cf/geo/rasters.h"

#include "zarrfs/array/evenly_spaced.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/georeference.h"
#include "zarrfs/cf/role.h"

struct ZfRasters {
	GHashTable *by_array;
	ZfCrsTable *crs_table;
	GPtrArray *mappings; /* the computed ones */
};

/* An axis that rasters imply for a dimension. */
typedef struct {
	uint64_t length;
	double start, step;
	bool is_disputed;
} Implied;

/* The work on one group. */
typedef struct {
	ZfRasters *rasters;
	ZfGroup *group;
	GHashTable *implied;  /* by dimension */
	GHashTable *mappings; /* by what they say */
	unsigned last_suffix;
} Finder;

static bool is_rotated(const ZfRaster *raster)
{
	return raster->transform.b != 0 || raster->transform.d != 0;
}

/* Any other array of the dimension must agree, or it would be shown in the wrong place. */
static void imply_axis(Finder *finder, const ZfArray *array, const ZfRaster *raster, size_t d)
{
	ZfTransform centre = zf_transform_move(raster->transform, 0.5, 0.5);
	Implied own = { .length = array->shape[d],
		        .start = d == raster->x ? centre.c : centre.f,
		        .step = d == raster->x ? centre.a : centre.e,
		        .is_disputed = is_rotated(raster) };
	g_autofree char *name = zf_array_dimension(array, d);
	Implied *known = g_hash_table_lookup(finder->implied, name);

	if (!known)
		g_hash_table_insert(finder->implied, g_steal_pointer(&name),
		                    g_memdup2(&own, sizeof own));
	else if (known->length == own.length)
		known->is_disputed |=
		        own.is_disputed || known->start != own.start || known->step != own.step;
}

static bool is_free(const ZfGroup *group, const char *name)
{
	const ZfArray *array = zf_group_find_in_scope(group, name);

	return (!array || zf_array_is_implied(array)) && !zf_group_find_child(group, name) &&
	       !strchr(name, '/');
}

/* A group shares the dimensions of those around it, and would be placed by their axes. */
static void remove_outer_axis(const ZfGroup *group, const char *name, uint64_t length)
{
	for (group = group->parent; group; group = group->parent) {
		const ZfArray *axis = zf_group_find(group, name);

		if (axis && zf_array_is_implied(axis) && axis->shape[0] == length)
			g_ptr_array_remove(group->arrays, (void *)axis);
	}
}

static void add_axes(Finder *finder)
{
	g_autoptr(GPtrArray) axes = g_ptr_array_new();
	GHashTableIter each;
	void *name, *value;

	for (g_hash_table_iter_init(&each, finder->implied);
	     g_hash_table_iter_next(&each, &name, &value);) {
		const Implied *implied = value;
		ZfArray *axis = !implied->is_disputed && is_free(finder->group, name)
		                        ? zf_evenly_spaced_new(finder->group, name, implied->length,
		                                               implied->start, implied->step)
		                        : NULL;

		if (axis)
			g_ptr_array_add(axes, axis);
		else
			remove_outer_axis(finder->group, name, implied->length);
	}
	g_ptr_array_extend(finder->group->arrays, axes, NULL, NULL);
	zf_group_sort(finder->group);
}

static const ZfArray *new_mapping(Finder *finder)
{
	g_autofree char *name = NULL;

	while (!name || !is_free(finder->group, name)) {
		g_free(name);
		name = ++finder->last_suffix == 1 ? g_strdup("crs")
		                                  : g_strdup_printf("crs_%u", finder->last_suffix);
	}

	ZfArray *mapping = zf_evenly_spaced_new(finder->group, name, 0, 0, 0);

	g_ptr_array_add(finder->rasters->mappings, mapping);
	return mapping;
}

/* Rasters share a mapping if it would say the same of them, in any selection. */
static const ZfArray *computed_mapping(Finder *finder, const ZfArray *array, const ZfRaster *raster)
{
	g_autoptr(cJSON) transform = zf_transform_to_gdal(&raster->transform);
	g_autofree char *y = zf_array_dimension(array, raster->y),
	                *x = zf_array_dimension(array, raster->x);
	g_autofree char *key =
	        raster->has_transform && !raster->has_stored_axes
	                ? g_strdup_printf("%p %s %zu %zu %s %s", (const void *)raster->crs,
	                                  transform->valuestring, array->rank - raster->y,
	                                  array->rank - raster->x, y, x)
	                : g_strdup_printf("%p", (const void *)raster->crs);
	const ZfArray *mapping = g_hash_table_lookup(finder->mappings, key);

	if (!mapping) {
		mapping = new_mapping(finder);
		g_hash_table_insert(finder->mappings, g_steal_pointer(&key), (void *)mapping);
	}
	return mapping;
}

static bool has_units(const ZfGroup *group, const ZfArray *array, size_t d)
{
	const ZfArray *axis = zf_stored_axis(group, array, d);

	return axis && zf_array_text(axis, "units");
}

static bool is_in_degrees(const ZfGroup *group, const ZfArray *array, size_t d)
{
	const ZfArray *axis = zf_stored_axis(group, array, d);
	const char *units = axis ? zf_array_text(axis, "units") : NULL;

	return units ? g_str_has_prefix(units, "degree")
	             : axis && zf_matches("^(lat|lon)", axis->name);
}

static bool has_coordinates_for_each_cell(const ZfGroup *group, const ZfArray *array)
{
	const char *list = zf_array_text(array, "coordinates");
	g_auto(GStrv) names = g_strsplit(list ? list : "", " ", -1);

	for (char **name = names; *name; name++) {
		const ZfArray *coordinate = zf_group_follow(group, *name, NULL);

		if (coordinate && coordinate->rank >= 2)
			return true;
	}
	return false;
}

/* A group's system need not be meant for each of its arrays, nor for the indices of a swath. */
static bool suits_axes(const ZfGroup *group, const ZfArray *array, const ZfRaster *raster)
{
	bool has_degrees = is_in_degrees(group, array, raster->x);

	if (raster->crs->kind == ZF_CRS_PROJECTED)
		return !has_degrees;
	return has_degrees || raster->has_transform || !has_coordinates_for_each_cell(group, array);
}

/* PROJ is not loaded for a raster that CF describes already. */
static void choose_mapping(Finder *finder, const ZfArray *array, ZfRaster *raster, const char *crs)
{
	bool has_own = raster->stored_mapping && zf_is_grid_mapping(raster->stored_mapping);

	if (crs && !(has_own && has_units(finder->group, array, raster->x) &&
	             has_units(finder->group, array, raster->y)))
		raster->crs = zf_crs_table_get(finder->rasters->crs_table, crs);
	if (raster->crs && !suits_axes(finder->group, array, raster))
		raster->crs = NULL;
	if (has_own)
		raster->mapping = raster->stored_mapping;
	else if (raster->crs && raster->crs->mapping)
		raster->mapping = computed_mapping(finder, array, raster);
}

static void find_in_group(Finder *finder, GHashTable *known, GHashTable *roles)
{
	ZF_EACH (ZfArray, array, finder->group->arrays) {
		const ZfRole *role = g_hash_table_lookup(roles, array);
		const char *crs = NULL;
		ZfRaster raster;

		if (role->is_coordinate ||
		    !zf_georeference_find(known, finder->group, array, &raster, &crs))
			continue;
		choose_mapping(finder, array, &raster, crs);
		if (raster.has_transform && !raster.has_stored_axes) {
			imply_axis(finder, array, &raster, raster.x);
			imply_axis(finder, array, &raster, raster.y);
		}
		g_hash_table_insert(finder->rasters->by_array, array,
		                    g_memdup2(&raster, sizeof raster));
	}
	add_axes(finder);
}

static void mark_geographic(const ZfArray *axis, char letter)
{
	const char *units = zf_array_text(axis, "units");

	if (!units || g_str_has_prefix(units, "degree"))
		((ZfArray *)axis)->geographic_axis = letter;
}

static void examine_axes(ZfRasters *rasters, const ZfGroup *group)
{
	ZF_EACH (ZfArray, array, group->arrays) {
		ZfRaster *raster = g_hash_table_lookup(rasters->by_array, array);
		const ZfArray *x = raster ? zf_group_find_axis(group, array, raster->x) : NULL,
		              *y = raster ? zf_group_find_axis(group, array, raster->y) : NULL;

		if (x && y && raster->crs && raster->crs->kind == ZF_CRS_GEOGRAPHIC) {
			mark_geographic(x, 'X');
			mark_geographic(y, 'Y');
		} else if (raster && raster->has_transform && !(x && y)) {
			raster->problem = is_rotated(raster) ? "it is rotated"
			                                     : "the names of its axes are taken";
		}
	}
}

ZfRasters *zf_rasters_find(ZfDataset *dataset)
{
	ZfRasters *rasters = g_new(ZfRasters, 1);
	g_autoptr(GHashTable) known = zf_georeferences_new();
	g_autoptr(GHashTable) roles = zf_roles_new(dataset, NULL);

	*rasters = (ZfRasters){ .by_array = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		                .crs_table = zf_crs_table_new(),
		                .mappings = g_ptr_array_new_with_free_func(
		                        (GDestroyNotify)zf_array_free) };
	ZF_EACH (ZfGroup, group, dataset->groups) {
		g_autoptr(GHashTable) implied =
		        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
		g_autoptr(GHashTable) mappings =
		        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

		find_in_group(&(Finder){ rasters, group, implied, mappings }, known, roles);
	}
	ZF_EACH (ZfGroup, group, dataset->groups)
		examine_axes(rasters, group);
	zf_crs_table_close_proj(rasters->crs_table);
	return rasters;
}

void zf_rasters_free(ZfRasters *rasters)
{
	g_hash_table_destroy(rasters->by_array);
	zf_crs_table_free(rasters->crs_table);
	g_ptr_array_unref(rasters->mappings);
	g_free(rasters);
}

const ZfRaster *zf_rasters_get(const ZfRasters *rasters, const ZfArray *array)
{
	return g_hash_table_lookup(rasters->by_array, array->stored);
}
