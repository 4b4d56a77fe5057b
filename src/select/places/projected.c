/* A surface with the axes of a map projection or of a rotated pole, which PROJ places. */
#include "zarrfs/select/places/surface.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/mapping.h"
#include "zarrfs/cf/values/units.h"

#define MOST_SLIP 1e-4   /* radians, there and back; a map may have the far side folded in */
#define WIDEST_PATCH 5.0 /* degrees of radius, for nine samples to tell its reach */
#define BULGE 1.5        /* beyond those samples */
#define LEAST_PATCH 16   /* cells, that are each placed */
#define UNSEEN_PATCH 256 /* cells; one whose samples are all off the Earth is taken to be so */

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfCrsTable, zf_crs_table_free)

static double number_in(const cJSON *mapping, const char *name)
{
	const cJSON *value = zf_json_get(mapping, name);
	double number = NAN;

	zf_json_to_double(cJSON_IsArray(value) ? value->child : value, &number);
	return number;
}

/* An axis that states no units has those of its system. A satellite's counts its angle of view. */
static bool find_scale(const ZfSurface *surface, const ZfArray *axis, const char *wanted,
                       double *scale, GError **error)
{
	const char *units = zf_array_text(axis, "units") ?: wanted;
	double height = number_in(surface->mapping, "perspective_point_height");
	ZfPacking change;

	if (surface->is_rotated && zf_matches("^deg", units))
		units = wanted;
	if (height > 0 && zf_units_convert(units, "radian", &change, NULL)) {
		*scale = change.scale * height;
		return true;
	}
	if (!zf_units_convert(units, wanted, &change, error)) {
		g_prefix_error(error, "the units of %s do not suit its grid mapping: ", axis->name);
		return false;
	}
	*scale = change.scale;
	return true;
}

/* CF has the false origin in the units of the axes. */
static char *from_parameters(const ZfSurface *surface)
{
	static const char *const names[] = { "false_easting", "false_northing" };
	g_autoptr(cJSON) in_metres = cJSON_Duplicate(surface->mapping, true);

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		zf_json_set(in_metres, names[i],
		            zf_json_new_double(number_in(surface->mapping, names[i]) *
		                               (i ? surface->y_scale : surface->x_scale)));
	return zf_mapping_to_proj(in_metres);
}

static bool load(ZfSurface *surface, const ZfSearch *search, GError **error)
{
	g_autoptr(ZfCrsTable) table = zf_crs_table_new();
	g_autofree char *stated = zf_crs_definition(surface->mapping);
	const ZfCrs *crs = stated ? zf_crs_table_get(table, stated) : NULL;
	const char *wkt = crs ? zf_json_get_string(crs->mapping, "crs_wkt") : NULL,
	           *name = zf_json_get_string(surface->mapping, "grid_mapping_name");

	surface->proj = zf_proj_new();
	if (!surface->proj)
		return zf_fail(error, UNSUPPORTED, "places on this grid take " ZF_NO_PROJ);
	surface->is_rotated =
	        wkt ? crs->kind != ZF_CRS_PROJECTED : zf_is(name, "rotated_latitude_longitude");

	const char *units = surface->is_rotated ? "degree" : wkt && crs->units ? crs->units : "m";

	if (!find_scale(surface, surface->y, units, &surface->y_scale, error) ||
	    !find_scale(surface, surface->x, units, &surface->x_scale, error))
		return false;

	g_autofree char *definition = wkt ? g_strdup(wkt) : from_parameters(surface);

	if (!definition || !zf_proj_use(surface->proj, definition))
		return zf_fail(
		        error, UNSUPPORTED,
		        "the grid mapping%s%s is not known, or lacks a parameter; select by %s and %s",
		        name ? " " : "", name ?: "", surface->x->name, surface->y->name);
	return zf_load_axes(surface, search, error);
}

static ZfPlace unproject(const ZfSurface *surface, double y, double x)
{
	zf_proj_project(surface->proj, &x, &y, 1, true);
	return isfinite(x + y) ? (ZfPlace){ .latitude = y, .longitude = x }
	                       : (ZfPlace){ .latitude = NAN, .longitude = NAN };
}

static ZfPlace place_at(const ZfSurface *surface, uint64_t row, uint64_t column)
{
	return unproject(surface,
	                 (double)zf_coordinate_at(surface->ys, row).number * surface->y_scale,
	                 (double)zf_coordinate_at(surface->xs, column).number * surface->x_scale);
}

static ZfPlace place_of(const ZfSurface *surface, uint64_t cell)
{
	return place_at(surface, cell / surface->xs->length, cell % surface->xs->length);
}

static bool find_one(const ZfSurface *surface, ZfPlace place, uint64_t *cell, GError **error)
{
	double x = place.longitude, y = place.latitude;
	double middle = (double)zf_coordinate_at(surface->xs, surface->xs->length / 2).number *
	                surface->x_scale;

	zf_proj_project(surface->proj, &x, &y, 1, false);
	if (!(zf_place_distance(place, unproject(surface, y, x)) <= MOST_SLIP))
		return zf_fail(error, USAGE,
		               "this is outside the data, and has no place in its projection");
	if (surface->is_rotated)
		x = middle + remainder(x - middle, 360);
	return zf_find_on_axes(surface, y / surface->y_scale, x / surface->x_scale, cell, error);
}

static bool find_nearest(const ZfSurface *surface, const ZfPlace *places, size_t count,
                         uint64_t *cells, size_t *failed, GError **error)
{
	for (*failed = 0; *failed < count; ++*failed)
		if (!find_one(surface, places[*failed], &cells[*failed], error))
			return false;
	return true;
}

typedef struct {
	const ZfSurface *surface;
	const ZfPlaceBox *box;
	bool *is_hit[2];
	bool is_found;
} Finder;

typedef struct {
	uint64_t low[2], count[2];
} Patch;

static ZfHolding judge(const Finder *finder, Patch patch)
{
	ZfPlace samples[9];
	size_t unplaced = 0;
	double radius = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(samples); i++) {
		samples[i] =
		        place_at(finder->surface, patch.low[0] + (patch.count[0] - 1) * (i / 3) / 2,
		                 patch.low[1] + (patch.count[1] - 1) * (i % 3) / 2);
		unplaced += isnan(samples[i].latitude) != 0;
	}
	if (unplaced > 0)
		return unplaced == G_N_ELEMENTS(samples) &&
		                       patch.count[0] * patch.count[1] <= UNSEEN_PATCH
		               ? ZF_HOLDS_NONE
		               : ZF_HOLDS_SOME;
	for (size_t i = 0; i < G_N_ELEMENTS(samples); i++)
		radius = MAX(radius, zf_degrees(zf_place_distance(samples[4], samples[i])));
	return radius > WIDEST_PATCH
	               ? ZF_HOLDS_SOME
	               : zf_place_box_holding(finder->box, samples[4], BULGE * radius);
}

static void hit(Finder *finder, Patch patch)
{
	for (size_t side = 0; side < 2; side++)
		memset(finder->is_hit[side] + patch.low[side], true, patch.count[side]);
	finder->is_found = true;
}

static bool is_all_hit(const Finder *finder, Patch patch)
{
	return !memchr(finder->is_hit[0] + patch.low[0], false, patch.count[0]) &&
	       !memchr(finder->is_hit[1] + patch.low[1], false, patch.count[1]);
}

/* Only the patches on the edge of the box are halved, so the time goes by its perimeter. */
static void search_patch(Finder *finder, Patch patch)
{
	uint64_t size = patch.count[0] * patch.count[1];

	if (is_all_hit(finder, patch))
		return;

	ZfHolding holding = size > LEAST_PATCH ? judge(finder, patch)
	                    : size > 1         ? ZF_HOLDS_SOME
	                    : zf_place_box_holds(finder->box, place_at(finder->surface,
	                                                               patch.low[0], patch.low[1]))
	                            ? ZF_HOLDS_ALL
	                            : ZF_HOLDS_NONE;

	if (holding == ZF_HOLDS_ALL)
		hit(finder, patch);
	if (holding != ZF_HOLDS_SOME)
		return;

	size_t side = patch.count[1] > patch.count[0];
	Patch rest = patch;

	patch.count[side] /= 2;
	rest.low[side] += patch.count[side];
	rest.count[side] -= patch.count[side];
	search_patch(finder, patch);
	search_patch(finder, rest);
}

/* The samples of a patch tell nothing about an axis out of order, so that is taken line by line. */
static bool find_box(const ZfSurface *surface, const ZfPlaceBox *box, ZfIndices **positions,
                     GError **error)
{
	Patch all = { .count = { surface->ys->length, surface->xs->length } };
	Patch each = { .count = { zf_coordinate_is_sorted(surface->ys) ? all.count[0] : 1,
		                  zf_coordinate_is_sorted(surface->xs) ? all.count[1] : 1 } };
	g_autofree bool *rows = g_new0(bool, all.count[0]), *columns = g_new0(bool, all.count[1]);
	Finder finder = { surface, box, { rows, columns } };

	for (each.low[0] = 0; each.low[0] < all.count[0]; each.low[0] += each.count[0])
		for (each.low[1] = 0; each.low[1] < all.count[1]; each.low[1] += each.count[1])
			search_patch(&finder, each);
	for (size_t side = 0; side < 2 && finder.is_found; side++)
		positions[side] = zf_positions_of_hits(&(ZfSide){ .high = all.count[side] },
		                                       finder.is_hit[side]);
	return finder.is_found || zf_fail(error, USAGE, ZF_EMPTY_BOX);
}

const ZfSurfaceKind zf_projected_surface = { .load = load,
	                                     .place = place_of,
	                                     .find_nearest = find_nearest,
	                                     .find_box = find_box,
	                                     .is_mapped = true };
