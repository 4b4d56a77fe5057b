#include "zarrfs/cf/geo/georeference.h"

#include "zarrfs/base/util.h"
#include "zarrfs/cf/role.h"

/* From the nearest to the array. The groups further out give only what `inherit` takes. */
enum { OWN, MAPPING, LEVEL, GROUP, PYRAMID, SOURCES };

/* One set of attributes. */
typedef struct {
	char *crs;
	const cJSON *dimensions;
	const char *registration;
	ZfPlacement placement;
	GHashTable *levels; /* of a pyramid, by their paths; or NULL */
} Stated;

typedef struct {
	const ZfGroup *group;
	const ZfArray *array;
	const Stated *sources[SOURCES];
	const char *crs, *registration;
	const cJSON *dimensions;
} Search;

static void free_stated(void *data)
{
	Stated *stated = data;

	g_clear_pointer(&stated->levels, g_hash_table_destroy);
	g_free(stated->crs);
	g_free(stated);
}

GHashTable *zf_georeferences_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, free_stated);
}

const cJSON *zf_pyramid_layout(const cJSON *attributes)
{
	const cJSON *layout = zf_json_get(zf_json_get(attributes, "multiscales"), "layout");

	return cJSON_IsArray(layout) ? layout : NULL;
}

static const Stated *stated_in(GHashTable *known, const cJSON *attributes)
{
	Stated *stated = g_hash_table_lookup(known, attributes);
	const cJSON *level;

	if (stated)
		return stated;
	stated = g_new(Stated, 1);
	*stated = (Stated){ .crs = zf_crs_definition(attributes),
		            .dimensions = zf_json_get(attributes, "spatial:dimensions"),
		            .registration = zf_json_get_string(attributes, "spatial:registration"),
		            .placement = zf_placement_read(attributes) };
	if (zf_json_get(attributes, "multiscales"))
		stated->levels = g_hash_table_new(g_str_hash, g_str_equal);
	cJSON_ArrayForEach (level, zf_pyramid_layout(attributes))
		if (zf_json_get_string(level, "asset"))
			g_hash_table_insert(stated->levels,
			                    (void *)zf_json_get_string(level, "asset"),
			                    (void *)level);
	g_hash_table_insert(known, (void *)attributes, stated);
	return stated;
}

bool zf_is_grid_mapping(const ZfArray *array)
{
	return zf_array_text(array, "grid_mapping_name") || zf_array_text(array, "crs_wkt") ||
	       zf_array_text(array, "spatial_ref");
}

/* xarray often loses the attribute `grid_mapping`, and keeps the array as a coordinate. */
static const ZfArray *find_mapping(const ZfGroup *group, const ZfArray *array)
{
	const char *named = zf_array_text(array, "grid_mapping");
	const char *list = named ? named : zf_array_text(array, "coordinates");
	g_auto(GStrv) words = g_strsplit_set(list ? list : "", " :", -1);

	for (char **word = words; *word; word++) {
		const ZfArray *found = zf_group_follow(group, *word, NULL);

		if (found && (named || (found->rank == 0 && zf_is_grid_mapping(found))))
			return found;
	}
	return NULL;
}

/* A level is the array itself, or its group. */
static void find_level(GHashTable *known, const Search *search, ZfRaster *raster)
{
	g_autofree char *label = zf_array_label(search->array), *folder = g_path_get_dirname(label);

	for (const ZfGroup *group = search->group; group && !raster->pyramid;
	     group = group->parent) {
		GHashTable *levels = stated_in(known, group->node.attributes)->levels;

		if (!levels)
			continue;
		raster->pyramid = group;
		raster->level = g_hash_table_lookup(levels, label + strlen(group->path));
		if (!raster->level && group != search->group)
			raster->level = g_hash_table_lookup(levels, folder + strlen(group->path));
	}
}

static void inherit(Search *search, const Stated *stated)
{
	search->crs = search->crs ? search->crs : stated->crs;
	search->dimensions = search->dimensions ? search->dimensions : stated->dimensions;
	search->registration = search->registration ? search->registration : stated->registration;
}

static void gather(GHashTable *known, Search *search, ZfRaster *raster)
{
	raster->stored_mapping = find_mapping(search->group, search->array);
	find_level(known, search, raster);

	const cJSON *attributes[SOURCES] = {
		[OWN] = search->array->node.attributes,
		[MAPPING] = raster->stored_mapping ? raster->stored_mapping->node.attributes : NULL,
		[LEVEL] = raster->level,
		[GROUP] = raster->pyramid == search->group ? NULL : search->group->node.attributes,
		[PYRAMID] = raster->pyramid ? raster->pyramid->node.attributes : NULL,
	};

	for (size_t i = 0; i < SOURCES; i++)
		search->sources[i] = stated_in(known, attributes[i]);
	for (size_t i = 0; i < GROUP; i++)
		inherit(search, search->sources[i]);
	for (const ZfGroup *group = search->group; group; group = group->parent)
		inherit(search, stated_in(known, group->node.attributes));
}

const ZfArray *zf_stored_axis(const ZfGroup *group, const ZfArray *array, size_t d)
{
	const ZfArray *axis = zf_group_find_axis(group, array, d);

	return axis && !zf_array_is_implied(axis) ? axis : NULL;
}

/* GeoZarr lists y before x, and some writers do not. */
static bool find_named_dimensions(const Search *search, ZfRaster *raster)
{
	const ZfArray *array = search->array;
	int count = cJSON_GetArraySize(search->dimensions);
	const char *y = cJSON_GetStringValue(cJSON_GetArrayItem(search->dimensions, count - 2));
	const char *x = cJSON_GetStringValue(cJSON_GetArrayItem(search->dimensions, count - 1));

	raster->x = raster->y = ZF_NO_AXIS;
	for (size_t d = 0; d < array->rank; d++) {
		const char *name = array->dimensions[d];
		char axis = zf_horizontal_axis(name, zf_stored_axis(search->group, array, d));

		if (!axis && name)
			axis = (char)(zf_is(x, name) ? 'X' : zf_is(y, name) ? 'Y' : 0);
		raster->x = axis == 'X' ? d : raster->x;
		raster->y = axis == 'Y' ? d : raster->y;
	}
	return raster->x != ZF_NO_AXIS && raster->y != ZF_NO_AXIS;
}

static bool fits(const ZfPlacement *placement, const ZfArray *array, const ZfRaster *raster)
{
	return !placement->has_shape || (placement->shape[0] == (double)array->shape[raster->y] &&
	                                 placement->shape[1] == (double)array->shape[raster->x]);
}

/* Without telling names, only an array that is placed, or has its group's shape, is a raster. */
static bool take_last_dimensions(const Search *search, ZfRaster *raster)
{
	const ZfArray *array = search->array;
	const ZfPlacement *own = &search->sources[OWN]->placement;
	const ZfPlacement *group = &search->sources[GROUP]->placement;

	raster->y = array->rank - 2;
	raster->x = array->rank - 1;
	for (size_t d = raster->y; d <= raster->x; d++)
		if (zf_is_time(array->dimensions[d], zf_stored_axis(search->group, array, d)))
			return false;
	return search->sources[OWN]->crs || own->has_transform || own->has_box ||
	       search->sources[MAPPING]->placement.has_transform || raster->level ||
	       (group->has_shape && fits(group, array, raster));
}

/*
 * The transform of a pyramid is that of one level, whereas its box holds for all. A box does not
 * say which way the rows run, so it yields to axes.
 */
static void find_transform(const Search *search, ZfRaster *raster)
{
	const ZfArray *array = search->array;
	ZfCells whole = { .width = array->shape[raster->x], .height = array->shape[raster->y] };
	const ZfPlacement *boxed = NULL;

	for (size_t i = 0; i < SOURCES && !raster->has_transform; i++) {
		const ZfPlacement *placement = &search->sources[i]->placement;
		bool does_fit =
		        fits(placement, array, raster) && (i != PYRAMID || placement->has_shape);

		raster->has_transform = placement->has_transform && does_fit;
		raster->transform = placement->transform;
		raster->is_node &= !(raster->has_transform && i == MAPPING);
		if (!boxed && placement->has_box && (does_fit || i == PYRAMID))
			boxed = placement;
		if (placement->has_transform && !does_fit && i != PYRAMID &&
		    !raster->has_stored_axes)
			raster->problem = "its transform is for another shape";
	}
	if (!raster->has_transform && boxed && !raster->has_stored_axes) {
		raster->has_transform = true;
		raster->transform = zf_transform_of_box(boxed->box, whole, raster->is_node);
	}
	if (raster->has_transform)
		raster->problem = NULL;
	if (raster->has_transform && raster->is_node)
		raster->transform = zf_transform_move(raster->transform, -0.5, -0.5);
}

bool zf_georeference_find(GHashTable *known, const ZfGroup *group, const ZfArray *array,
                          ZfRaster *raster, const char **crs)
{
	Search search = { .group = group, .array = array };

	*raster = (ZfRaster){ 0 };
	if (array->rank < 2 || zf_array_size(array) == 0)
		return false;
	gather(known, &search, raster);
	if (!find_named_dimensions(&search, raster) && !take_last_dimensions(&search, raster))
		return false;
	raster->is_node = zf_is(search.registration, "node");
	raster->has_stored_axes =
	        zf_stored_axis(group, array, raster->x) && zf_stored_axis(group, array, raster->y);
	if (raster->pyramid != group && fits(&search.sources[GROUP]->placement, array, raster))
		raster->group = group;
	find_transform(&search, raster);
	*crs = search.crs;
	return true;
}

void zf_mark_georeferenced(ZfDataset *dataset)
{
	g_autoptr(GHashTable) known = zf_georeferences_new();

	ZF_EACH (ZfGroup, group, dataset->groups) {
		ZF_EACH (ZfArray, array, group->arrays) {
			const char *crs = NULL;
			ZfRaster raster;

			array->is_georeferenced =
			        zf_georeference_find(known, group, array, &raster, &crs) &&
			        (crs || raster.has_transform || raster.stored_mapping);
		}
	}
}
