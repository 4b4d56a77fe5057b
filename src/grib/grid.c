#include "zarrfs/grib/grid.h"

#include <math.h>

#include "zarrfs/base/checksum.h"
#include "zarrfs/cf/geo/mapping.h"
#include "zarrfs/cf/geo/proj.h"

#define MOST_KEPT 100
#define FIRST_LATITUDE "latitudeOfFirstGridPointInDegrees"
#define FIRST_LONGITUDE "longitudeOfFirstGridPointInDegrees"

/* The names, standard names and units of y and x. */
typedef const char *const Axes[2][3];

static Axes geographic = { { "latitude", "latitude", "degrees_north" },
	                   { "longitude", "longitude", "degrees_east" } };
static Axes rotated = { { "rlat", "grid_latitude", "degrees" },
	                { "rlon", "grid_longitude", "degrees" } };
static Axes projected = { { "y", "projection_y_coordinate", "m" },
	                  { "x", "projection_x_coordinate", "m" } };

static void set_number(cJSON *object, const char *name, double value)
{
	zf_json_set(object, name, zf_json_new_double(value));
}

static void space_evenly(double *values, size_t count, double first, double span)
{
	for (size_t i = 0; i < count; i++)
		values[i] = count > 1 ? first + span * (double)i / (double)(count - 1) : first;
}

/* The increment is rounded, so the ends decide. An axis that would pass 360 starts below 0. */
static void lay_longitudes(ZfGribGrid *grid, const codes_handle *message)
{
	double first = zf_key_number(message, FIRST_LONGITUDE);
	double sign = zf_key_number(message, "iScansNegatively") != 0 ? -1 : 1;
	double span = sign * (zf_key_number(message, "longitudeOfLastGridPointInDegrees") - first);

	span = sign * (span > 0 ? span : span + 360);
	space_evenly(grid->x, grid->columns,
	             grid->columns > 1 && MAX(first, first + span) > 360 ? first - 360 : first,
	             span);
}

static int compare_descending(const void *a, const void *b)
{
	return zf_compare_doubles(b, a);
}

static bool lay_latitudes(ZfGribGrid *grid, codes_handle *message, bool is_gaussian, GError **error)
{
	double first = zf_key_number(message, FIRST_LATITUDE);
	double last = zf_key_number(message, "latitudeOfLastGridPointInDegrees");
	bool ascends = zf_key_number(message, "jScansPositively") != 0;
	size_t count = is_gaussian ? 2 * (size_t)CLAMP(zf_key_number(message, "N"), 0, 1 << 14) : 0,
	       at = 0;
	g_autofree double *all = g_new(double, count + 1);

	if (grid->rows > 1 && ascends != (first < last))
		return zf_fail(error, INVALID,
		               "the message's latitudes run against its scanning mode");
	space_evenly(grid->y, grid->rows, first, last - first);
	if (!is_gaussian)
		return true;
	if (count == 0 || codes_get_gaussian_latitudes((long)count / 2, all) != 0)
		return zf_fail(error, INVALID, "the message's Gaussian grid has no latitudes");
	qsort(all, count, sizeof *all, ascends ? zf_compare_doubles : compare_descending);
	for (size_t i = 1; i < count; i++)
		at = fabs(all[i] - first) < fabs(all[at] - first) ? i : at;
	if (grid->rows > count - at)
		return zf_fail(error, INVALID, "the message has more rows than its Gaussian grid");
	memcpy(grid->y, all + at, grid->rows * sizeof *all);
	return true;
}

static cJSON *new_mapping(ZfGribGrid *grid, const codes_handle *message, const char *name)
{
	cJSON *mapping = cJSON_AddObjectToObject(grid->description, "mapping");

	cJSON_AddTrueToObject(grid->description, "has_places");
	cJSON_AddStringToObject(mapping, "grid_mapping_name", name);
	if (zf_key_number(message, "earthIsOblate") == 0) {
		set_number(mapping, "earth_radius", zf_key_number(message, "radius"));
		return mapping;
	}
	set_number(mapping, "semi_major_axis", zf_key_number(message, "earthMajorAxisInMetres"));
	set_number(mapping, "semi_minor_axis", zf_key_number(message, "earthMinorAxisInMetres"));
	return mapping;
}

static void map_rotated(ZfGribGrid *grid, const codes_handle *message)
{
	cJSON *mapping = new_mapping(grid, message, "rotated_latitude_longitude");

	set_number(mapping, "grid_north_pole_latitude",
	           -zf_key_number(message, "latitudeOfSouthernPoleInDegrees"));
	set_number(
	        mapping, "grid_north_pole_longitude",
	        remainder(zf_key_number(message, "longitudeOfSouthernPoleInDegrees") - 180, 360));
}

static void map_lambert(ZfGribGrid *grid, const codes_handle *message, const double *steps)
{
	cJSON *mapping = new_mapping(grid, message, "lambert_conformal_conic");
	double parallels[] = { zf_key_number(message, "Latin1InDegrees"),
		               zf_key_number(message, "Latin2InDegrees") };

	zf_json_set(mapping, "standard_parallel", zf_json_new_doubles(parallels, 2));
	set_number(mapping, "longitude_of_central_meridian",
	           remainder(zf_key_number(message, "LoVInDegrees"), 360));
	set_number(mapping, "latitude_of_projection_origin",
	           zf_key_number(message, "LaDInDegrees"));
}

static void map_polar(ZfGribGrid *grid, const codes_handle *message, const double *steps)
{
	cJSON *mapping = new_mapping(grid, message, "polar_stereographic");
	double sign = zf_key_number(message, "southPoleOnProjectionPlane") != 0 ? -1 : 1;

	set_number(mapping, "standard_parallel",
	           sign * fabs(zf_key_number(message, "LaDInDegrees")));
	set_number(mapping, "latitude_of_projection_origin", sign * 90);
	set_number(mapping, "straight_vertical_longitude_from_pole",
	           remainder(zf_key_number(message, "orientationOfTheGridInDegrees"), 360));
}

/* The origin is put near the middle, so that the projection's seam lies outside the grid. */
static void map_mercator(ZfGribGrid *grid, const codes_handle *message, const double *steps)
{
	cJSON *mapping = new_mapping(grid, message, "mercator");
	double parallel = zf_key_number(message, "LaDInDegrees");
	double degree = 6371e3 * G_PI / 180 * cos(parallel * G_PI / 180);

	set_number(mapping, "standard_parallel", parallel);
	set_number(mapping, "longitude_of_projection_origin",
	           remainder(round(zf_key_number(message, FIRST_LONGITUDE) +
	                           steps[0] * (double)grid->columns / 2 / degree),
	                     360));
}

static const struct {
	const char *type, *steps[2];
	void (*map)(ZfGribGrid *grid, const codes_handle *message, const double *steps);
} projections[] = {
	{ "lambert", { "DxInMetres", "DyInMetres" }, map_lambert },
	{ "polar_stereographic", { "DxInMetres", "DyInMetres" }, map_polar },
	{ "mercator", { "DiInMetres", "DjInMetres" }, map_mercator },
};

static bool project(const ZfGribGrid *grid, double *x, double *y, size_t count, bool is_inverse,
                    GError **error)
{
	g_autofree char *definition = zf_mapping_to_proj(zf_json_get(grid->description, "mapping"));
	g_autoptr(ZfProj) proj = zf_proj_new();

	if (!proj)
		return zf_fail(error, UNSUPPORTED, "the message's grid takes " ZF_NO_PROJ);
	if (!definition || !zf_proj_use(proj, definition))
		return zf_fail(error, INVALID, "PROJ refuses the projection of the message's grid");
	zf_proj_project(proj, x, y, count, is_inverse);
	return true;
}

/* ecCodes' own places take no notice of the direction in which such a grid is scanned. */
static bool lay_projected(ZfGribGrid *grid, const codes_handle *message, size_t row, GError **error)
{
	double x = zf_key_number(message, FIRST_LONGITUDE),
	       y = zf_key_number(message, FIRST_LATITUDE);
	double steps[] = { zf_key_number(message, projections[row].steps[0]),
		           zf_key_number(message, projections[row].steps[1]) };

	steps[0] *= zf_key_number(message, "iScansNegatively") != 0 ? -1 : 1;
	steps[1] *= zf_key_number(message, "jScansPositively") != 0 ? 1 : -1;
	projections[row].map(grid, message, steps);
	if (!project(grid, &x, &y, 1, false, error))
		return false;
	space_evenly(grid->x, grid->columns, x, steps[0] * (double)(grid->columns - 1));
	space_evenly(grid->y, grid->rows, y, steps[1] * (double)(grid->rows - 1));
	return (isfinite(x + y) && steps[0] * steps[1] != 0) ||
	       zf_fail(error, INVALID, "the message's grid lies outside its projection");
}

static cJSON *add_dimension(ZfGribGrid *grid, const char *name, size_t length)
{
	cJSON *dimension = cJSON_CreateObject();

	cJSON_AddItemToArray(cJSON_GetObjectItem(grid->description, "dimensions"), dimension);
	cJSON_AddStringToObject(dimension, "name", name);
	zf_json_set(dimension, "length", zf_json_new_uint(length));
	return dimension;
}

static bool add_axes(ZfGribGrid *grid, Axes axes)
{
	for (size_t d = 0; d < 2; d++) {
		size_t length = d ? grid->columns : grid->rows;
		cJSON *dimension = add_dimension(grid, axes[d][0], length);
		cJSON *attributes = cJSON_AddObjectToObject(dimension, "attributes");

		zf_json_set(dimension, "values",
		            zf_json_new_doubles(d ? grid->x : grid->y, length));
		cJSON_AddStringToObject(attributes, "standard_name", axes[d][1]);
		cJSON_AddStringToObject(attributes, "units", axes[d][2]);
		cJSON_AddStringToObject(attributes, "axis", d ? "X" : "Y");
	}
	return true;
}

/* An unstructured grid is described in a file of its own, which these attributes name. */
static bool describe_list(ZfGribGrid *grid, const codes_handle *message, const char *type)
{
	static const char *const keys[][2] = { { "GRIB_gridType", "gridType" },
		                               { "GRIB_md5GridSection", "md5GridSection" },
		                               { "GRIB_uuidOfHGrid", "uuidOfHGrid" },
		                               { "GRIB_numberOfGridUsed", "numberOfGridUsed" } };
	cJSON *attributes = cJSON_AddObjectToObject(grid->description, "attributes");

	grid->rows = grid->columns = 0;
	add_dimension(grid, "values", grid->count);
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		g_autofree char *text = zf_key_text(message, keys[i][1]);

		if (*text)
			cJSON_AddStringToObject(attributes, keys[i][0], text);
	}
	if (zf_matches("sh$|bifourier|_bf$", type))
		cJSON_AddStringToObject(grid->description, "lack",
		                        "it holds spectral coefficients, and no grid");
	else if (!zf_is(type, "unstructured_grid"))
		cJSON_AddTrueToObject(grid->description, "has_places");
	return true;
}

static bool describe(ZfGribGrid *grid, codes_handle *message, GError **error)
{
	g_autofree char *type = zf_key_text(message, "gridType");
	double rows = zf_key_number(message, "Nj"), columns = zf_key_number(message, "Ni");
	bool is_rotated = zf_is(type, "rotated_ll") &&
	                  zf_key_number(message, "angleOfRotationInDegrees") == 0;

	if (rows < 1 || rows * columns != (double)grid->count)
		return describe_list(grid, message, type);
	if ((long)zf_key_number(message, "scanningMode") & 0x0F)
		return zf_fail(error, UNSUPPORTED,
		               "the message's rows are offset against each other");
	grid->y = g_new(double, grid->rows = (size_t)rows);
	grid->x = g_new(double, grid->columns = (size_t)columns);
	for (size_t row = 0; row < G_N_ELEMENTS(projections); row++)
		if (zf_is(type, projections[row].type))
			return lay_projected(grid, message, row, error) &&
			       add_axes(grid, projected);
	if (!is_rotated && !zf_is(type, "regular_ll") && !zf_is(type, "regular_gg"))
		return describe_list(grid, message, type);
	if (is_rotated)
		map_rotated(grid, message);
	lay_longitudes(grid, message);
	return lay_latitudes(grid, message, zf_is(type, "regular_gg"), error) &&
	       add_axes(grid, is_rotated ? rotated : geographic);
}

static void free_grid(void *data)
{
	ZfGribGrid *grid = data;

	cJSON_Delete(grid->description);
	g_free(grid->x);
	g_free(grid->y);
	g_free(grid);
}

GHashTable *zf_grib_grids_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_grid);
}

const ZfGribGrid *zf_grib_grid_find(GHashTable *grids, codes_handle *message, GError **error)
{
	g_autofree char *section = zf_key_text(message, "md5GridSection");
	ZfGribGrid *grid = *section ? g_hash_table_lookup(grids, section) : NULL;
	double count = grid ? 0 : zf_key_number(message, "numberOfDataPoints");

	if (grid)
		return grid;
	if (count < 1 || count > ZF_GRIB_MOST_POINTS)
		return zf_fail_null(error, INVALID, "the message has %.0f points", count);
	grid = g_new(ZfGribGrid, 1);
	*grid = (ZfGribGrid){ .description = cJSON_CreateObject(), .count = (size_t)count };
	cJSON_AddArrayToObject(grid->description, "dimensions");
	if (!describe(grid, message, error)) {
		free_grid(grid);
		return NULL;
	}

	g_autofree char *text = zf_json_print(grid->description);

	grid->digest = zf_digest(text, strlen(text));
	if (g_hash_table_size(grids) == MOST_KEPT)
		g_hash_table_remove_all(grids);
	g_hash_table_insert(grids, g_steal_pointer(&section), grid);
	return grid;
}

static double *decode_rows(const ZfGribGrid *grid, codes_handle *message, GError **error)
{
	bool is_by_columns = zf_key_number(message, "jPointsAreConsecutive") != 0;
	size_t length = is_by_columns ? grid->rows : grid->columns;
	g_autofree double *stored = zf_key_points(message, "values", grid->count, error);

	if (stored && zf_key_number(message, "alternativeRowScanning") != 0)
		for (size_t at = length; at < grid->count; at += 2 * length)
			zf_reverse_doubles(stored + at, length);
	if (!stored || !is_by_columns)
		return g_steal_pointer(&stored);

	double *values = g_new(double, grid->count);

	for (size_t i = 0; i < grid->count; i++)
		values[i % grid->rows * grid->columns + i / grid->rows] = stored[i];
	return values;
}

static double *place_cells(const ZfGribGrid *grid, bool are_longitudes, GError **error)
{
	g_autofree double *x = g_new(double, grid->count), *y = g_new(double, grid->count);

	for (size_t i = 0; i < grid->count; i++) {
		x[i] = grid->x[i % grid->columns];
		y[i] = grid->y[i / grid->columns];
	}
	if (!project(grid, x, y, grid->count, true, error))
		return NULL;
	return are_longitudes ? g_steal_pointer(&x) : g_steal_pointer(&y);
}

/* Only ecCodes knows the places of a list, and only in the plainest order does it know them all. */
double *zf_grib_grid_decode(const ZfGribGrid *grid, codes_handle *message,
                            const ZfGribRequest *request, GError **error)
{
	bool are_longitudes = request->question == ZF_GRIB_CELL_LONGITUDES;

	if (request->count != grid->count)
		return zf_fail_null(error, INVALID,
		                    "the message has %zu points, and its variable %zu", grid->count,
		                    (size_t)request->count);
	if (request->question == ZF_GRIB_CELL_VALUES)
		return grid->rows ? decode_rows(grid, message, error)
		                  : zf_key_points(message, "values", grid->count, error);
	if (grid->rows)
		return place_cells(grid, are_longitudes, error);
	if ((long)zf_key_number(message, "scanningMode") & 0x30)
		return zf_fail_null(
		        error, UNSUPPORTED,
		        "ecCodes does not place the points of such a grid in this scanning mode");
	return zf_key_points(message, are_longitudes ? "longitudes" : "latitudes", grid->count,
	                     error);
}
