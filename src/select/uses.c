#include "zarrfs/select/uses.h"

#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/geographic.h"
#include "zarrfs/cf/geo/rasters.h"
#include "zarrfs/cf/role.h"

GArray *zf_find_uses(const ZfDataset *dataset, const char *dimension, GError **error)
{
	if (!zf_check_dimension(dataset, dimension, error))
		return NULL;

	GArray *uses = g_array_new(false, false, sizeof(ZfUse));

	ZF_EACH (ZfGroup, group, dataset->groups) {
		ZF_EACH (ZfArray, array, group->arrays) {
			for (size_t d = array->rank; d-- > 0;) {
				g_autofree char *name = zf_array_dimension(array, d);

				if (zf_is(name, dimension))
					g_array_append_vals(
					        uses,
					        &(ZfUse){ group, array, d,
					                  zf_group_find_axis(group, array, d) },
					        1);
			}
		}
	}
	return uses;
}

GArray *zf_find_uses_like(const ZfDataset *dataset, const ZfArray *array, size_t d, GError **error)
{
	g_autofree char *dimension = zf_array_dimension(array, d);
	g_autoptr(GArray) uses = zf_find_uses(dataset, dimension, NULL);
	const ZfUse *first = &g_array_index(uses, ZfUse, 0);

	ZF_EACH_USE (use, uses)
		if (use->coordinate != first->coordinate ||
		    use->array->shape[use->d] != array->shape[d] ||
		    zf_array_stored_length(use->array, use->d) != zf_array_stored_length(array, d))
			return zf_fail_null(
			        error, USAGE,
			        "the variables do not all have the same \"%s\"; choose a group or variables first",
			        dimension);
	return g_steal_pointer(&uses);
}

static bool shows(const GPtrArray *parts, const ZfArray *stored)
{
	ZF_EACH (ZfArray, part, parts)
		if (part->stored == stored)
			return true;
	return false;
}

static bool shows_dimension(const GPtrArray *parts, const char *stored_name)
{
	ZF_EACH (ZfArray, part, parts)
		for (size_t d = 0; d < part->stored->rank; d++)
			if (zf_is(part->stored->dimensions[d], stored_name))
				return true;
	return false;
}

/* CF's ragged arrays and its compression by gathering. `tie` holds their counts or indices. */
static bool is_broken_by_cut(const ZfArray *tie, const char *dimension, const GPtrArray *parts)
{
	const char *samples = zf_array_text(tie, "sample_dimension"), *own = tie->dimensions[0];

	if (zf_is(samples, dimension))
		return shows(parts, tie);
	if (samples && zf_is(own, dimension))
		return shows_dimension(parts, samples);
	return (zf_is(zf_array_text(tie, "instance_dimension"), dimension) ||
	        zf_array_lists(tie, "compress", dimension)) &&
	       shows_dimension(parts, own);
}

bool zf_check_cut(const ZfDataset *subset, const GArray *uses, GError **error)
{
	const ZfUse *first = &g_array_index(uses, ZfUse, 0);
	const char *dimension = first->array->stored->dimensions[first->array->axes[first->d]];
	g_autoptr(GPtrArray) parts = zf_dataset_arrays(subset),
	                     arrays = zf_dataset_arrays(subset->stored);

	ZF_EACH (ZfArray, array, arrays)
		if (dimension && array->rank == 1 && array->dimensions[0] &&
		    is_broken_by_cut(array, dimension, parts))
			return zf_fail(
			        error, USAGE,
			        "%s ties values to their places by counting along \"%s\", and a cut would give them to others",
			        array->name, dimension);
	return true;
}

bool zf_check_length(const GArray *segments, const ZfArray *array, size_t d, GError **error)
{
	uint64_t left = zf_array_stored_length(array, d);

	for (guint i = 0; i < segments->len; i++) {
		if (g_array_index(segments, ZfSegment, i).count > left)
			return zf_fail(
			        error, USAGE,
			        "this list repeats so much that it is longer than the dimension");
		left -= g_array_index(segments, ZfSegment, i).count;
	}
	return true;
}

/* A level of a pyramid is the array itself, or its group. */
static void drop_transform_of_level(const ZfUse *use, ZfGroup *pyramid)
{
	const char *folder = use->group->path + strlen(pyramid->path);
	g_autofree char *own = g_strconcat(folder, use->array->stored->name, "/", NULL);
	cJSON *level;

	cJSON_ArrayForEach (level, zf_pyramid_layout(zf_group_own_attributes(pyramid))) {
		g_autofree char *path =
		        g_strconcat(zf_json_get_string(level, "asset") ?: "", "/", NULL);

		if (zf_is(path, own) || zf_is(path, folder))
			zf_placement_drop_transform(level);
	}
}

/* They would misplace a cut raster. cf/geo/places.h puts back those that it can move. */
static void drop_transforms(const ZfUse *use)
{
	const char *mapping = zf_array_text(use->array, "grid_mapping"),
	           *coordinates = zf_array_text(use->array, "coordinates");
	g_autofree char *list =
	        g_strjoin(" ", use->array->name, mapping ? mapping : "", coordinates, NULL);
	g_auto(GStrv) names = g_strsplit_set(list, " :", -1);

	for (char **name = names; *name; name++) {
		const ZfArray *holder = zf_group_follow(use->group, *name, NULL);

		if (holder && zf_placement_has_transform(holder->node.attributes))
			zf_placement_drop_transform(zf_part_own_attributes((ZfArray *)holder));
	}
	for (const ZfGroup *group = use->group; group; group = group->parent) {
		if (zf_placement_has_transform(group->node.attributes))
			zf_placement_drop_transform(zf_group_own_attributes((ZfGroup *)group));
		if (zf_pyramid_layout(group->node.attributes))
			drop_transform_of_level(use, (ZfGroup *)group);
	}
}

/* A raster's dimensions come last, unless their names say otherwise. Bounds are no raster. */
static bool is_across_raster(const ZfUse *use)
{
	const ZfArray *array = use->array, *coordinate = use->coordinate;
	const char *dimension = array->dimensions[use->d];
	size_t rank = array->stored->rank;

	if (rank < 2 || zf_is_time(dimension, coordinate) ||
	    (coordinate && zf_is(zf_array_text(coordinate, "bounds"), array->name)))
		return false;
	return array->axes[use->d] >= rank - 2 || zf_horizontal_axis(dimension, coordinate);
}

void zf_use_name_coordinate(const ZfUse *use, const ZfArray *coordinate)
{
	const char *listed = zf_array_text(use->array, "coordinates"), *name = coordinate->name;
	g_autofree char *list = g_strchug(g_strjoin(" ", listed ? listed : "", name, NULL));

	if (use->array != coordinate && !zf_array_lists(use->array, "coordinates", name) &&
	    !strchr(name, ' ') && !zf_is(zf_array_text(coordinate, "bounds"), use->array->name) &&
	    zf_group_find_in_scope(use->group, name) == coordinate)
		zf_part_set_attribute(use->array, "coordinates", list);
}

void zf_use_leave_grid(const ZfUse *use)
{
	if (!is_across_raster(use))
		return;
	drop_transforms(use);
	use->array->is_off_grid = true;
}

/* How the names of extents begin, in any case. GDAL and GMT place a grid by its actual_range. */
static const char *const of_values[] = {
	"actual_range",      "actual_min",       "actual_max", "statistics_m",
	"statistics_stddev", "statistics_valid", NULL
};

/* ACDD's and GHRSST's, on groups. */
static const char *const of_places[] = { "geospatial_lat_m",  "geospatial_lon_m",
	                                 "geospatial_bounds", "northernmost_",
	                                 "southernmost_",     "easternmost_",
	                                 "westernmost_",      NULL };
static const char *const of_heights[] = { "geospatial_vertical_m", NULL };
static const char *const of_times[] = { "time_coverage_start", "time_coverage_end",
	                                "time_coverage_duration", NULL };

/* The first of the attributes whose name begins in one of these ways, or NULL. */
static cJSON *find_one(const cJSON *attributes, const char *const *beginnings)
{
	cJSON *attribute;

	cJSON_ArrayForEach (attribute, attributes)
		for (const char *const *text = beginnings; attribute->string && *text; text++)
			if (g_ascii_strncasecmp(attribute->string, *text, strlen(*text)) == 0)
				return attribute;
	return NULL;
}

static void remove_all(cJSON *attributes, const char *const *beginnings)
{
	for (cJSON *attribute; (attribute = find_one(attributes, beginnings));)
		cJSON_Delete(cJSON_DetachItemViaPointer(attributes, attribute));
}

static void remove_from_groups(const ZfGroup *group, const char *const *beginnings)
{
	for (; group; group = group->parent)
		if (find_one(group->node.attributes, beginnings))
			remove_all(zf_group_own_attributes((ZfGroup *)group), beginnings);
}

void zf_forget_value_extents(ZfArray *part)
{
	if (find_one(part->node.attributes, of_values))
		remove_all(zf_part_own_attributes(part), of_values);
}

/* A cut would leave them untrue. A track has its places along time, and loses several kinds. */
static void forget_extents(const ZfUse *use)
{
	ZfArray *array = use->array;
	const char *dimension = array->dimensions[use->d];
	bool is_horizontal =
	        zf_horizontal_axis(dimension, use->coordinate) || zf_geographic_axis(array);

	zf_forget_value_extents(array);
	if (is_horizontal)
		remove_from_groups(use->group, of_places);
	else if (array->rank == 1 && zf_is_vertical(array))
		remove_from_groups(use->group, of_heights);
	if (zf_is_time(dimension, use->coordinate) || zf_holds_times(array))
		remove_from_groups(use->group, of_times);
}

void zf_uses_cut(const ZfUse *uses, size_t count, const ZfCut *cut)
{
	g_autoptr(ZfIndices) before = NULL, after = NULL;
	bool is_range = zf_indices_are_range(cut->positions);

	for (const ZfUse *use = uses; use < uses + count; use++) {
		ZfIndices *own = use->array->indices[use->array->axes[use->d]];

		if (!before || own->length != before->length ||
		    (own != before && !zf_indices_agree(own, before))) {
			g_clear_pointer(&before, zf_indices_unref);
			g_clear_pointer(&after, zf_indices_unref);
			before = zf_indices_ref(own);
			after = zf_indices_pick(own, cut->positions);
		}
		if (!is_range || cut->positions->length < own->length)
			forget_extents(use);
		if (!is_range)
			zf_use_leave_grid(use);
		else if ((zf_indices_at(cut->positions, 0) > 0 || cut->drops) &&
		         is_across_raster(use))
			drop_transforms(use);
		zf_part_cut_tied(use->array, use->d, cut->positions);
		zf_part_set_indices(use->array, use->d, after, is_range);
		if (cut->drops)
			zf_part_drop_dimension(use->array, use->d);
		if (cut->drops && use->coordinate)
			zf_use_name_coordinate(use, use->coordinate);
	}
}

void zf_show_derived(ZfArray *part, const ZfArray *derived)
{
	static const char *const untrue[] = { "scale_factor", "add_offset",    "_Unsigned",
		                              "_FillValue",   "missing_value", "actual_range",
		                              "valid_range",  "valid_min",     "valid_max" };

	zf_part_set_stored(part, derived);
	for (size_t i = 0; i < G_N_ELEMENTS(untrue); i++)
		zf_part_set_attribute(part, untrue[i], NULL);
}

/* A computed axis belongs to dimensions that have no name, and a derived one has to be named. */
void zf_show_derived_along(const GArray *uses, ZfArray *coordinate, const ZfArray *derived)
{
	const char *name = coordinate->name;

	ZF_EACH_USE (use, uses) {
		zf_use_leave_grid(use);
		if (use->coordinate == coordinate)
			use->array->dimensions[use->d] = name;
	}
	zf_show_derived(coordinate, derived);
}

void zf_tie_dimensions(ZfDataset *subset, const char *one, const char *other, const char *name)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(subset);

	ZF_EACH (ZfArray, array, arrays) {
		size_t d = zf_array_find_dimension(array, one),
		       e = zf_array_find_dimension(array, other);

		if (d != ZF_NO_AXIS && e != ZF_NO_AXIS)
			zf_part_tie(array, d, e);
		d = MIN(d, e);
		if (d == ZF_NO_AXIS)
			continue;
		array->dimensions[d] = name;
		array->extents[array->axes[d]] = array->shape[d];
	}
}
