/* Which kind of surface a dataset has. */
#include "zarrfs/select/places/surface.h"

#include "zarrfs/array/part.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/geographic.h"
#include "zarrfs/cf/geo/georeference.h"
#include "zarrfs/select/term_subject.h"

static void add_side(ZfSurface *surface, const ZfArray *array, size_t d)
{
	surface->sides[surface->rank].array = array;
	surface->sides[surface->rank++].d = d;
}

static void lay_on_axes(ZfSurface *surface, const ZfSurfaceKind *kind, const ZfArray *y,
                        const ZfArray *x)
{
	*surface = (ZfSurface){ .kind = kind, .y = y, .x = x };
	add_side(surface, y, 0);
	add_side(surface, x, 0);
}

void zf_surface_of(ZfSurface *surface, const ZfArray *latitude, const ZfArray *longitude)
{
	const ZfArray *given = latitude ?: longitude;

	g_assert(given);
	if (latitude && longitude && latitude->rank == 1 && longitude->rank == 1 &&
	    !zf_have_same_dimensions(latitude, longitude)) {
		lay_on_axes(surface, &zf_rectilinear_surface, latitude, longitude);
		return;
	}
	*surface = (ZfSurface){ .kind = &zf_listed_surface, .y = latitude, .x = longitude };
	for (size_t d = 0; d < given->rank; d++)
		add_side(surface, given, d);
}

static bool lay_on_projection(ZfSurface *surface, const ZfGroup *group, const ZfArray *array,
                              const ZfRaster *raster)
{
	const ZfArray *y = NULL, *x = NULL;

	for (size_t d = 0; d < array->rank; d++) {
		const ZfArray *axis = zf_group_find_axis(group, array, d);
		char role = (char)(!axis                         ? 0
		                   : !raster                     ? zf_grid_axis(axis)
		                   : array->axes[d] == raster->y ? 'Y'
		                   : array->axes[d] == raster->x ? 'X'
		                                                 : 0);

		y = role == 'Y' ? axis : y;
		x = role == 'X' ? axis : x;
	}
	if (!y || !x || x->geographic_axis || zf_matches("^degrees?_?e", zf_array_text(x, "units")))
		return false;
	lay_on_axes(surface, &zf_projected_surface, y, x);
	return true;
}

/* The cells are the last dimension, unless another is named for them. */
static bool lay_on_healpix(ZfSurface *surface, const ZfGroup *group, const ZfArray *array)
{
	size_t found = ZF_NO_AXIS;

	for (size_t d = 0; d < array->rank; d++) {
		const ZfArray *axis = zf_group_find_axis(group, array, d);

		if (zf_matches("cell|pix", array->dimensions[d]) ||
		    (axis && zf_is(zf_array_text(axis, "standard_name"), "healpix_index")) ||
		    (found == ZF_NO_AXIS && (size_t)array->axes[d] + 1 == array->stored->rank &&
		     array->dimensions[d] && !zf_is_time(array->dimensions[d], axis)))
			found = d;
	}
	if (found == ZF_NO_AXIS)
		return false;
	*surface = (ZfSurface){ .kind = &zf_healpix_surface,
		                .y = zf_group_find_axis(group, array, found) };
	add_side(surface, array, found);
	return true;
}

static const cJSON *mapping_of(const ZfGroup *group, const ZfArray *array, const ZfRaster *raster)
{
	const char *named = zf_array_text(array, "grid_mapping");
	g_autofree char *first = named ? g_strndup(named, strcspn(named, " :")) : NULL;
	const ZfArray *mapping = first ? zf_group_follow(group, first, NULL) : NULL;

	if (mapping && zf_is_grid_mapping(mapping))
		return mapping->node.attributes;
	if (raster && raster->crs)
		return raster->crs->mapping;
	return raster && raster->mapping ? raster->mapping->node.attributes : NULL;
}

static bool lay_on_mapping(ZfSurface *surface, const ZfGroup *group, const ZfArray *array,
                           const ZfSearch *search)
{
	const ZfRaster *raster = zf_rasters_get(search->rasters, array);
	const cJSON *mapping = mapping_of(group, array, raster);
	const char *name = zf_json_get_string(mapping, "grid_mapping_name");

	if (!mapping || zf_is(name, "latitude_longitude") ||
	    !(zf_is(name, "healpix") ? lay_on_healpix(surface, group, array)
	                             : lay_on_projection(surface, group, array, raster)))
		return false;
	surface->mapping = mapping;
	return true;
}

static bool are_alike(const ZfSurface *one, const ZfSurface *other)
{
	return one->y == other->y && one->x == other->x &&
	       zf_surface_length(one, 0) == zf_surface_length(other, 0) &&
	       (one->mapping == other->mapping ||
	        cJSON_Compare(one->mapping, other->mapping, true));
}

/* Returns how many different ones there are, up to 2. */
static size_t count_mapped(ZfSurface *first, const ZfDataset *dataset, const ZfSearch *search)
{
	size_t count = 0;

	ZF_EACH (ZfGroup, group, dataset->groups) {
		ZF_EACH (ZfArray, array, group->arrays) {
			ZfSurface own;

			if (!lay_on_mapping(&own, group, array, search))
				continue;
			if (count > 0 && !are_alike(first, &own))
				return 2;
			*first = count > 0 ? *first : own;
			count = 1;
		}
	}
	return count;
}

bool zf_surface_find_mapped(ZfSurface *surface, const ZfDataset *dataset, const ZfSearch *search)
{
	return count_mapped(surface, dataset, search) > 0;
}

bool zf_is_mapped_axis(const ZfDataset *dataset, const ZfSearch *search, const ZfArray *axis)
{
	ZfSurface own;

	ZF_EACH (ZfGroup, group, dataset->groups)
		ZF_EACH (ZfArray, array, group->arrays)
			if (lay_on_mapping(&own, group, array, search) &&
			    (own.y == axis || own.x == axis))
				return true;
	return false;
}

/* With one index there is no dimension left for a mapping to be misread along. */
static bool has_unnumbered_cells(const ZfGroup *group, const ZfArray *array)
{
	ZfSurface own;

	if (!zf_is(zf_json_get_string(mapping_of(group, array, NULL), "grid_mapping_name"),
	           "healpix") ||
	    !lay_on_healpix(&own, group, array) || own.y)
		return false;

	size_t axis = array->axes[own.sides[0].d];

	return !zf_indices_are_range(array->indices[axis]) ||
	       array->indices[axis]->length < array->stored->shape[axis];
}

void zf_unmap_unnumbered_cells(ZfDataset *subset)
{
	ZF_EACH (ZfGroup, group, subset->groups)
		ZF_EACH (ZfArray, array, group->arrays)
			if (has_unnumbered_cells(group, array))
				zf_part_set_attribute(array, "grid_mapping", NULL);
}

static const ZfArray *find_half(const ZfDataset *dataset, const char *word, GError **error)
{
	g_auto(ZfTermSubject) subject = { 0 };

	if (!zf_has_latitudes(dataset))
		return zf_fail_null(
		        error, USAGE,
		        "the data has no latitudes along any dimension, and no grid mapping that gives them");
	if (!zf_term_subject_find(dataset, word, &subject, error))
		return NULL;
	return zf_term_subject_coordinate(dataset, &subject)
	               ?: zf_fail_null(error, USAGE, "the dimension %s has no coordinate", word);
}

/* A mapping goes before axes, which on a rotated grid may be called lat and lon too. */
bool zf_surface_find(ZfSurface *surface, const ZfDataset *dataset, const ZfSearch *search,
                     GError **error)
{
	g_autoptr(GError) cause = NULL;
	const ZfArray *latitude = find_half(dataset, "lat", &cause),
	              *longitude = latitude ? find_half(dataset, "lon", &cause) : NULL;

	if (longitude)
		zf_surface_of(surface, latitude, longitude);
	if (surface->kind == &zf_listed_surface)
		return true;
	if (count_mapped(surface, dataset, search) > 1)
		return zf_fail(
		        error, USAGE,
		        "the variables lie on several grids; choose a group or variables first");
	if (!surface->kind)
		g_propagate_error(error, g_steal_pointer(&cause));
	return surface->kind != NULL;
}

void zf_surface_clear(ZfSurface *surface)
{
	zf_grid_clear(&surface->grid);
	g_clear_pointer(&surface->ys, zf_coordinate_unref);
	g_clear_pointer(&surface->xs, zf_coordinate_unref);
	g_clear_pointer(&surface->proj, zf_proj_free);
}
