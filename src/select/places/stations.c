#include "zarrfs/select/places/stations.h"

#include "zarrfs/array/in_memory.h"
#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/geographic.h"

/* Each takes the first of its names that is free. */
typedef struct {
	const char *names[2], *units, *standard_name;
} Added;

static const Added places[] = {
	{ { "lat", "latitude" }, "degrees_north", "latitude" },
	{ { "lon", "longitude" }, "degrees_east", "longitude" },
};
static const Added labels[ZF_LABEL_COLUMNS] = {
	[ZF_NAMES] = { { "name", "point_name" } },
	[ZF_IDS] = { { "id", "point_id" } },
};

static void keep(const Added *added, ZfType type, void *elements, size_t count, ZfSearch *search)
{
	ZfArray like = { .path = "", .rank = 1, .shape = { count } };

	zf_search_keep_for_later(search,
	                         (ZfMatch){ .values = zf_derived_new(&like, added->names[0],
	                                                             (const char *[]){ ZF_POINT },
	                                                             type, elements) });
}

void zf_keep_places(const ZfSurface *surface, const uint64_t *cells, size_t count, ZfSearch *search)
{
	double *north = g_new(double, count), *east = g_new(double, count);

	for (size_t i = 0; i < count; i++) {
		ZfPlace place = surface->kind->place(surface, cells[i]);

		north[i] = place.latitude;
		east[i] = place.longitude;
	}
	keep(&places[0], ZF_TYPE(FLOAT, 8), north, count, search);
	keep(&places[1], ZF_TYPE(FLOAT, 8), east, count, search);
}

void zf_keep_labels(const ZfPoints *points, ZfSearch *search)
{
	for (size_t i = ZF_LABEL_COLUMNS; i-- > 0;) { /* as they are recalled */
		const GPtrArray *texts = points->labels[i];

		if (texts)
			keep(&labels[i], ZF_TYPE(STRING, sizeof(ZfText)),
			     zf_texts_new((const char *const *)texts->pdata, texts->len),
			     texts->len, search);
	}
}

static bool is_taken(const ZfDataset *subset, const char *name)
{
	ZF_EACH (ZfGroup, group, subset->groups)
		if (zf_group_find(group, name) || zf_group_find_child(group, name))
			return true;
	return zf_check_dimension(subset, name, NULL);
}

static void name_in_all(const GArray *variables, const ZfArray *coordinate)
{
	ZF_EACH_USE (use, variables)
		zf_use_name_coordinate(use, coordinate);
}

/* It goes into the root, where every variable has it in scope. NULL if no name is free. */
static ZfArray *show(ZfDataset *subset, const Added *added, const GArray *variables,
                     const char *dimension, ZfSearch *search)
{
	const ZfArray *derived = zf_search_recall(search)->values;
	const char *name = added->names[is_taken(subset, added->names[0])];

	if (is_taken(subset, name))
		return NULL;

	ZfArray *part = zf_part_new(derived);
	g_autoptr(GArray) uses = dimension ? zf_find_uses(subset, dimension, NULL) : NULL;

	part->name = (char *)name;
	part->dimensions[0] = dimension;
	if (uses)
		part->extents[0] = zf_array_stored_length(g_array_index(uses, ZfUse, 0).array,
		                                          g_array_index(uses, ZfUse, 0).d);
	else
		zf_part_drop_dimension(part, 0);
	zf_part_set_attribute(part, "units", added->units);
	zf_part_set_attribute(part, "standard_name", added->standard_name);
	g_ptr_array_add(subset->root->arrays, part);
	zf_group_sort(subset->root);
	name_in_all(variables, part);
	return part;
}

/* CDO would take some of HEALPix's cells for all, by the grid mapping. */
void zf_show_places(ZfDataset *subset, const GArray *variables, const char *dimension,
                    ZfSearch *search)
{
	ZF_EACH_USE (use, variables) {
		const char *named = zf_array_text(use->array, "grid_mapping");
		const ZfArray *mapping = named ? zf_group_follow(use->group, named, NULL) : NULL;

		if (mapping && zf_is(zf_array_text(mapping, "grid_mapping_name"), "healpix")) {
			zf_part_set_attribute(use->array, "grid_mapping", NULL);
			zf_use_name_coordinate(use, mapping);
		}
	}
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
		show(subset, &places[i], variables, dimension, search);
}

/* CF allows one variable that tells the stations apart. */
void zf_show_labels(ZfDataset *subset, const GArray *variables, const ZfPoints *points,
                    ZfSearch *search)
{
	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(subset);
	bool has_identifier = false;

	ZF_EACH (ZfArray, array, arrays)
		has_identifier |= zf_array_text(array, "cf_role") != NULL;
	for (size_t i = ZF_LABEL_COLUMNS; i-- > 0;) {
		ZfArray *part = points->labels[i]
		                        ? show(subset, &labels[i], variables, ZF_POINT, search)
		                        : NULL;

		if (part && !has_identifier)
			zf_part_set_attribute(part, "cf_role", "timeseries_id");
		has_identifier |= part != NULL;
	}
}

GArray *zf_variables_on(const ZfSurface *surface, const ZfDataset *subset)
{
	g_autoptr(GHashTable) roles = zf_roles_new(subset, NULL);
	g_autofree char *first = zf_array_dimension(surface->sides[0].array, surface->sides[0].d),
	                *last = zf_array_dimension(surface->sides[surface->rank - 1].array,
	                                           surface->sides[surface->rank - 1].d);
	g_autoptr(GArray) uses = zf_find_uses(subset, first, NULL);
	GArray *variables = g_array_new(false, false, sizeof(ZfUse));

	ZF_EACH_USE (use, uses)
		if (!((const ZfRole *)g_hash_table_lookup(roles, use->array))->is_coordinate &&
		    use->array != surface->y && use->array != surface->x &&
		    zf_array_find_dimension(use->array, last) != ZF_NO_AXIS)
			g_array_append_vals(variables, use, 1);
	return variables;
}

static bool has_own_places(const ZfGroup *group, const ZfArray *array)
{
	const char *listed = zf_array_text(array, "coordinates");
	g_auto(GStrv) names = g_strsplit(listed ?: "", " ", -1);
	bool has[2] = { 0 }; /* y, then x */

	for (size_t d = 0; d < array->rank; d++) {
		const ZfArray *axis = zf_group_find_axis(group, array, d);
		char role = (char)((axis ? zf_grid_axis(axis) ?: zf_geographic_axis(axis) : 0)
		                           ?: zf_horizontal_axis(array->dimensions[d], axis));

		has[role == 'X'] |= role != 0;
	}
	for (char **name = names; *name; name++) {
		const ZfArray *other = **name ? zf_group_follow(group, *name, NULL) : NULL;

		if (other && other->rank > 0 && zf_geographic_axis(other))
			has[zf_geographic_axis(other) == 'X'] = true;
	}
	return has[0] && has[1];
}

bool zf_check_one_grid(const ZfSurface *surface, const ZfDataset *subset, GError **error)
{
	g_autoptr(GHashTable) roles = zf_roles_new(subset, NULL);

	for (size_t side = 0; side < surface->rank; side++) {
		g_autofree char *name =
		        zf_array_dimension(surface->sides[side].array, surface->sides[side].d);

		ZF_EACH (ZfGroup, group, subset->groups)
			ZF_EACH (ZfArray, array, group->arrays)
				if (!((const ZfRole *)g_hash_table_lookup(roles, array))
				             ->is_coordinate &&
				    zf_array_find_dimension(array, name) == ZF_NO_AXIS &&
				    has_own_places(group, array))
					return zf_fail(
					        error, USAGE,
					        "%s lies on another grid, without \"%s\"; choose the variables of one grid first",
					        array->name, name);
	}
	return true;
}

/* CDO takes the two bounds of what was an axis for the corners of a cell. */
static void demote_axis(ZfDataset *subset, ZfArray *axis)
{
	const char *name = zf_array_text(axis, "bounds");
	const ZfGroup *holder;
	const ZfArray *bounds =
	        name ? zf_group_follow(zf_group_of(subset, axis), name, &holder) : NULL;
	guint index;

	if (bounds && bounds->rank == 2 && bounds->shape[1] == 2 &&
	    g_ptr_array_find(holder->arrays, bounds, &index))
		g_ptr_array_add(subset->retired, g_ptr_array_steal_index(holder->arrays, index));
	zf_part_set_attribute(axis, "bounds", NULL);
	zf_part_set_attribute(axis, "axis", NULL);
}

static bool has_time(const GArray *variables)
{
	ZF_EACH_USE (use, variables)
		for (size_t d = 0; d < use->array->rank; d++)
			if (zf_is_time(use->array->dimensions[d],
			               zf_group_find_axis(use->group, use->array, d)))
				return true;
	return false;
}

bool zf_make_stations(const ZfSurface *surface, ZfDataset *subset, const GArray *variables,
                      GError **error)
{
	g_auto(GStrv) names = g_new0(char *, 3);
	const ZfArray *axes[2] = { 0 };

	for (size_t side = 0; side < surface->rank; side++) {
		const ZfArray *array = surface->sides[side].array;

		names[side] = zf_array_dimension(array, surface->sides[side].d);
		axes[side] = zf_group_find_axis(zf_group_of(subset, array), array,
		                                surface->sides[side].d);
	}
	if (is_taken(subset, ZF_POINT) && !g_strv_contains((const char **)names, ZF_POINT))
		return zf_fail(error, USAGE,
		               "something is called \"" ZF_POINT "\" already; rename it first");
	ZF_EACH_USE (use, variables)
		zf_use_leave_grid(use);
	zf_tie_dimensions(subset, names[0], names[1], ZF_POINT);
	for (size_t side = 0; side < surface->rank; side++) {
		if (axes[side] && !zf_array_is_axis(axes[side])) {
			demote_axis(subset, (ZfArray *)axes[side]);
			name_in_all(variables, axes[side]);
		}
	}
	if (surface->y && surface->x) {
		name_in_all(variables, surface->y);
		name_in_all(variables, surface->x);
	}
	if (!zf_json_get(subset->root->node.attributes, "featureType") && has_time(variables))
		zf_json_set(zf_group_own_attributes(subset->root), "featureType",
		            cJSON_CreateString("timeSeries"));
	return true;
}
