#include "zarrfs/cf/geo/mapping.h"

#include <math.h>

#include "zarrfs/base/util.h"

#define CENTRAL "lon_0", "longitude_of_central_meridian"
#define ORIGIN "lon_0", "longitude_of_projection_origin"
#define LATITUDE "lat_0", "latitude_of_projection_origin"
#define SCALE "scale_factor_at_projection_origin"

typedef struct {
	const char *cf, *proj;
	const char *needed[3][2]; /* PROJ's name and CF's */
	enum { NO_PARALLEL, CONIC, TRUE_SCALE } parallels;
} Projection;

static const Projection projections[] = {
	{ "albers_conical_equal_area", "aea", { { CENTRAL }, { LATITUDE } }, CONIC },
	{ "azimuthal_equidistant", "aeqd", { { ORIGIN }, { LATITUDE } } },
	{ "geostationary", "geos", { { ORIGIN }, { "h", "perspective_point_height" } } },
	{ "lambert_azimuthal_equal_area", "laea", { { ORIGIN }, { LATITUDE } } },
	{ "lambert_conformal_conic", "lcc", { { CENTRAL }, { LATITUDE } }, CONIC },
	{ "lambert_cylindrical_equal_area", "cea", { { CENTRAL } }, TRUE_SCALE },
	{ "mercator", "merc", { { ORIGIN } }, TRUE_SCALE },
	{ "orthographic", "ortho", { { ORIGIN }, { LATITUDE } } },
	{ "polar_stereographic",
	  "stere",
	  { { "lon_0", "straight_vertical_longitude_from_pole" }, { LATITUDE } },
	  TRUE_SCALE },
	{ "rotated_latitude_longitude",
	  "ob_tran +o_proj=longlat",
	  { { "o_lat_p", "grid_north_pole_latitude" } } },
	{ "sinusoidal", "sinu", { { ORIGIN } } },
	{ "stereographic", "stere", { { ORIGIN }, { LATITUDE }, { "k_0", SCALE } } },
	{ "transverse_mercator",
	  "tmerc",
	  { { CENTRAL }, { LATITUDE }, { "k_0", "scale_factor_at_central_meridian" } } },
};

/* NaN if there is none. One number may be written as a list. */
static double number_at(const cJSON *attributes, const char *name, int index)
{
	const cJSON *value = zf_json_get(attributes, name);
	double number = NAN;

	zf_json_to_double(cJSON_IsArray(value) ? cJSON_GetArrayItem(value, index)
	                  : index              ? NULL
	                                       : value,
	                  &number);
	return number;
}

static bool append_number(GString *text, const char *name, double number)
{
	char digits[G_ASCII_DTOSTR_BUF_SIZE];

	if (isfinite(number))
		g_string_append_printf(text, " +%s=%s", name,
		                       g_ascii_dtostr(digits, sizeof digits, number));
	return isfinite(number);
}

static bool append(GString *text, const char *name, const cJSON *attributes, const char *attribute)
{
	return append_number(text, name, number_at(attributes, attribute, 0));
}

/* Without any, it is PROJ's own, as in GDAL and pyproj. */
static void append_earth(GString *text, const cJSON *attributes)
{
	double major = number_at(attributes, "semi_major_axis", 0);
	double flattening = number_at(attributes, "inverse_flattening", 0);

	if (append(text, "R", attributes, "earth_radius") || !append_number(text, "a", major))
		return;
	if (!append(text, "b", attributes, "semi_minor_axis"))
		append_number(text, flattening > 0 ? "rf" : "b",
		              flattening > 0 ? flattening : major);
}

static bool append_particulars(GString *text, const Projection *projection, const cJSON *attributes)
{
	if (projection->parallels == TRUE_SCALE)
		return append(text, "lat_ts", attributes, "standard_parallel") ||
		       append(text, "k_0", attributes, SCALE);
	if (projection->parallels == CONIC)
		return append(text, "lat_1", attributes, "standard_parallel") &&
		       (append_number(text, "lat_2",
		                      number_at(attributes, "standard_parallel", 1)) ||
		        append(text, "lat_2", attributes, "standard_parallel"));
	if (zf_is(projection->proj, "geos")) {
		bool sweeps_x =
		        zf_matches("^x$", zf_json_get_string(attributes, "sweep_angle_axis")) ||
		        zf_matches("^y$", zf_json_get_string(attributes, "fixed_angle_axis"));

		g_string_append(text, sweeps_x ? " +sweep=x" : " +sweep=y");
	}
	if (!g_str_has_prefix(projection->proj, "ob_tran"))
		return true;
	append(text, "o_lon_p", attributes, "north_pole_grid_longitude");
	return append_number(text, "lon_0",
	                     180 + number_at(attributes, "grid_north_pole_longitude", 0));
}

char *zf_mapping_to_proj(const cJSON *attributes)
{
	const Projection *projection = projections, *end = projections + G_N_ELEMENTS(projections);

	while (projection < end &&
	       !zf_is(zf_json_get_string(attributes, "grid_mapping_name"), projection->cf))
		projection++;
	if (projection == end)
		return NULL;

	g_autoptr(GString) text =
	        g_string_append(g_string_new("+type=crs +proj="), projection->proj);

	for (size_t i = 0; i < G_N_ELEMENTS(projection->needed) && projection->needed[i][0]; i++)
		if (!append(text, projection->needed[i][0], attributes, projection->needed[i][1]))
			return NULL;
	append(text, "x_0", attributes, "false_easting");
	append(text, "y_0", attributes, "false_northing");
	if (number_at(attributes, "longitude_of_prime_meridian", 0) != 0)
		append(text, "pm", attributes, "longitude_of_prime_meridian");
	append_earth(text, attributes);
	return append_particulars(text, projection, attributes)
	               ? g_string_free(g_steal_pointer(&text), false)
	               : NULL;
}
