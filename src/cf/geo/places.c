#include "zarrfs/cf/geo/places.h"

#include "zarrfs/array/part.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/attributes.h"
#include "zarrfs/cf/role.h"

/* One raster of a subset. */
typedef struct {
	ZfGroup *group;
	ZfArray *array;
	const ZfRaster *raster;
	GHashTable *parts; /* of the subset, by their stored arrays */
	GPtrArray *added;  /* to the group, once all of its arrays have been seen */
	ZfNotes notes, warnings;
} Placed;

static ZfCells cells_of(const Placed *placed)
{
	const ZfIndices *x = placed->array->indices[placed->raster->x],
	                *y = placed->array->indices[placed->raster->y];

	return (ZfCells){ .column = x->length ? zf_indices_at(x, 0) : 0,
		          .row = y->length ? zf_indices_at(y, 0) : 0,
		          .width = x->length,
		          .height = y->length };
}

/* Among the dimensions that the part has left, or ZF_NO_AXIS. */
static size_t shown_dimension(const ZfArray *array, size_t stored)
{
	for (size_t d = 0; d < array->rank; d++)
		if (array->axes[d] == stored)
			return d;
	return ZF_NO_AXIS;
}

static bool has_both_dimensions(const Placed *placed)
{
	return shown_dimension(placed->array, placed->raster->x) != ZF_NO_AXIS &&
	       shown_dimension(placed->array, placed->raster->y) != ZF_NO_AXIS;
}

static bool has_x_first(const Placed *placed)
{
	return shown_dimension(placed->array, placed->raster->x) <
	       shown_dimension(placed->array, placed->raster->y);
}

static bool says_anything(const cJSON *attributes)
{
	ZfPlacement placement = zf_placement_read(attributes);

	return placement.has_transform || placement.has_box || placement.has_shape;
}

static void move(const Placed *placed, cJSON *attributes, const cJSON *stored)
{
	const ZfRaster *raster = placed->raster;

	zf_placement_move(attributes, stored,
	                  raster->has_transform && !placed->array->is_off_grid ? &raster->transform
	                                                                       : NULL,
	                  cells_of(placed), raster->is_node);
	if (placed->array->is_off_grid)
		zf_placement_drop_transform(attributes);
}

static void move_in_part(const Placed *placed, ZfArray *part)
{
	if (part && says_anything(part->stored->node.attributes))
		move(placed, zf_part_own_attributes(part), part->stored->node.attributes);
}

/* What the subset has made of a stored group around the array, or NULL. */
static ZfGroup *copy_of(const Placed *placed, const ZfGroup *stored)
{
	const ZfGroup *group = placed->group;

	while (group && stored && group->node.metadata != stored->node.metadata)
		group = group->parent;
	return stored && stored->node.attributes ? (ZfGroup *)group : NULL;
}

static void move_in_groups(const Placed *placed)
{
	const ZfRaster *raster = placed->raster;
	ZfGroup *group = copy_of(placed, raster->group),
	        *pyramid = copy_of(placed, raster->pyramid);
	const cJSON *level;

	if (group && says_anything(raster->group->node.attributes))
		move(placed, zf_group_own_attributes(group), raster->group->node.attributes);
	if (pyramid && raster->level)
		cJSON_ArrayForEach (level, zf_pyramid_layout(zf_group_own_attributes(pyramid)))
			if (zf_is(zf_json_get_string(level, "asset"),
			          zf_json_get_string(raster->level, "asset")))
				move(placed, (cJSON *)level, raster->level);
}

static void follow_cut(const Placed *placed)
{
	const ZfRaster *raster = placed->raster;
	const uint64_t *shape = placed->array->stored->shape;
	ZfCells cells = cells_of(placed);

	if (!has_both_dimensions(placed) || (raster->problem && !raster->has_transform) ||
	    (cells.width == shape[raster->x] && cells.height == shape[raster->y] &&
	     !placed->array->is_off_grid))
		return;
	/* GDAL would go by the transform, which xarray leaves stale when it cuts or sorts axes. */
	if (raster->has_stored_axes && (cells.width == 1 || cells.height == 1))
		return;
	move_in_part(placed, placed->array);
	move_in_part(placed, g_hash_table_lookup(placed->parts, raster->stored_mapping));
	move_in_groups(placed);
}

static void for_each_raster(ZfDataset *subset, const ZfRasters *rasters,
                            void (*visit)(const Placed *), GPtrArray *notes, GPtrArray *warnings)
{
	g_autoptr(GHashTable) parts = g_hash_table_new(NULL, NULL);

	ZF_EACH (ZfGroup, group, subset->groups)
		ZF_EACH (ZfArray, array, group->arrays)
			g_hash_table_insert(parts, (void *)array->stored, array);
	ZF_EACH (ZfGroup, group, subset->groups) {
		g_autoptr(GPtrArray) added = g_ptr_array_new();

		ZF_EACH (ZfArray, array, group->arrays) {
			const ZfRaster *raster = zf_rasters_get(rasters, array);
			g_autofree char *label = zf_array_label(array);

			if (raster)
				visit(&(Placed){ group,
				                 array,
				                 raster,
				                 parts,
				                 added,
				                 { notes, label },
				                 { warnings, label } });
		}
		g_ptr_array_extend(group->arrays, added, NULL, NULL);
		zf_group_sort(group);
	}
}

void zf_places_follow_cuts(ZfDataset *subset, const ZfRasters *rasters)
{
	for_each_raster(subset, rasters, follow_cut, NULL, NULL);
}

static bool add_if_absent(ZfArray *part, const char *name, const char *text)
{
	bool is_added = text && !zf_array_attribute(part, name);

	if (is_added)
		zf_part_set_attribute(part, name, text);
	return is_added;
}

/*
 * An axis that says what it is stays as it is, but for the units that its projection gives it.
 * Degrees are left to degrees.c, which looks at the values.
 */
static void label_axis(const Placed *placed, size_t stored, char letter)
{
	size_t d = shown_dimension(placed->array, stored);
	ZfArray *axis = d == ZF_NO_AXIS
	                        ? NULL
	                        : (ZfArray *)zf_group_find_axis(placed->group, placed->array, d);
	const ZfCrs *crs = placed->raster->crs;
	const char *name = NULL, *units = NULL,
	           *own_units = axis ? zf_array_text(axis, "units") : NULL;

	if (!axis || (own_units && (zf_array_attribute(axis, "standard_name") ||
	                            g_str_has_prefix(own_units, "degrees_"))))
		return;
	if (crs && crs->kind == ZF_CRS_PROJECTED) {
		name = letter == 'X' ? "projection_x_coordinate" : "projection_y_coordinate";
		units = crs->units;
	}

	bool is_changed = add_if_absent(axis, "axis", (char[]){ letter, '\0' });

	is_changed |= add_if_absent(axis, "standard_name", name);
	is_changed |= add_if_absent(axis, "units", units);
	if (is_changed)
		zf_note(&placed->notes, "\"%s\" is %s as its %c axis in netCDF", axis->name,
		        zf_array_is_implied(axis) ? "computed from its transform, and marked"
		                                  : "marked",
		        letter);
}

/* GDAL reads the transform where there are no axes, or they have one cell. */
static void add_mapping(const Placed *placed)
{
	const ZfRaster *raster = placed->raster;
	ZfArray *mapping = zf_part_new(raster->mapping);
	cJSON *attributes = cJSON_Duplicate(raster->crs->mapping, true);
	ZfCells cells = cells_of(placed);
	ZfTransform moved =
	        zf_transform_move(raster->transform, (double)cells.column, (double)cells.row);

	if (raster->has_transform && !raster->has_stored_axes && has_both_dimensions(placed) &&
	    !has_x_first(placed) && !placed->array->is_off_grid)
		zf_json_set(attributes, "GeoTransform", zf_transform_to_gdal(&moved));
	mapping->node.attributes = attributes;
	g_ptr_array_add(placed->added, mapping);
	g_hash_table_insert(placed->parts, (void *)raster->mapping, mapping);
}

static void name_mapping(const Placed *placed)
{
	const ZfArray *mapping = placed->raster->mapping;
	const ZfArray *namesake = zf_group_find_in_scope(placed->group, mapping->name);

	if (zf_array_is_implied(mapping)
	            ? namesake && !zf_array_is_implied(namesake)
	            : !namesake || namesake->stored != mapping ||
	                      zf_array_attribute(placed->array, "grid_mapping"))
		return;
	if (!g_hash_table_contains(placed->parts, mapping))
		add_mapping(placed);
	zf_part_set_attribute(placed->array, "grid_mapping", mapping->name);
	zf_note(&placed->notes, "has the grid mapping \"%s\" in netCDF", mapping->name);
}

static void add_cf(const Placed *placed)
{
	const ZfRaster *raster = placed->raster;

	label_axis(placed, raster->x, 'X');
	label_axis(placed, raster->y, 'Y');
	if (raster->mapping)
		name_mapping(placed);
	else if (raster->crs)
		zf_note(&placed->warnings, "has no coordinate reference system in netCDF: %s",
		        raster->crs->failure);
	if (has_both_dimensions(placed) && has_x_first(placed))
		zf_note(&placed->warnings,
		        "GDAL takes its last dimension for x, and so misplaces it; read maps.nc, which has y before x unless order/ is given");
	if (raster->problem)
		zf_note(&placed->warnings, "has no axes in netCDF, so CDO cannot place it: %s",
		        raster->problem);
}

void zf_places_add_cf(ZfDataset *subset, const ZfRasters *rasters, GPtrArray *notes,
                      GPtrArray *warnings)
{
	for_each_raster(subset, rasters, add_cf, notes, warnings);
}

/* A selection names the axis of a dropped dimension among the coordinates. */
static void forget_computed_coordinates(const ZfGroup *group, ZfArray *array)
{
	const char *list = zf_array_text(array, "coordinates");
	g_auto(GStrv) names = g_strsplit(list ? list : "", " ", -1);
	g_autoptr(GPtrArray) kept = g_ptr_array_new();

	for (char **name = names; *name; name++) {
		const ZfArray *named = zf_group_find_in_scope(group, *name);

		if (!named || !zf_array_is_implied(named))
			g_ptr_array_add(kept, *name);
	}
	if (kept->len == g_strv_length(names))
		return;
	g_ptr_array_add(kept, NULL);

	g_autofree char *rest = g_strjoinv(" ", (char **)kept->pdata);

	zf_part_set_attribute(array, "coordinates", *rest ? rest : NULL);
}

void zf_places_remove_computed(ZfDataset *subset)
{
	ZF_EACH (ZfGroup, group, subset->groups)
		ZF_EACH (ZfArray, array, group->arrays)
			if (array->is_off_grid)
				return;
	ZF_EACH (ZfGroup, group, subset->groups)
		ZF_EACH (ZfArray, array, group->arrays)
			if (array->rank < array->stored->rank)
				forget_computed_coordinates(group, array);
	ZF_EACH (ZfGroup, group, subset->groups)
		for (guint i = group->arrays->len; i-- > 0;)
			if (zf_array_is_implied(group->arrays->pdata[i]))
				g_ptr_array_remove_index(group->arrays, i);
}
