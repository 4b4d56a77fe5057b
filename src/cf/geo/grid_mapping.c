#include "zarrfs/cf/geo/grid_mapping.h"

#include <math.h>

#include "zarrfs/base/util.h"

/* EPSG's codes for the parameters of a projection. */
enum {
	ORIGIN_LATITUDE = 8801,
	ORIGIN_LONGITUDE = 8802,
	ORIGIN_SCALE = 8805,
	EASTING = 8806,
	NORTHING = 8807,
	FALSE_ORIGIN_LATITUDE = 8821,
	FALSE_ORIGIN_LONGITUDE = 8822,
	FIRST_PARALLEL = 8823,
	SECOND_PARALLEL = 8824,
	FALSE_ORIGIN_EASTING = 8826,
	FALSE_ORIGIN_NORTHING = 8827,
	POLAR_PARALLEL = 8832,
	POLAR_LONGITUDE = 8833,
};

#define CENTRAL "longitude_of_central_meridian"
#define ORIGIN "longitude_of_projection_origin"
#define FROM_POLE "straight_vertical_longitude_from_pole"

typedef struct {
	const char *epsg, *cf; /* the names of the method */
	const char *longitude; /* what CF calls that of the origin */
} Method;

static const Method methods[] = {
	{ "Albers Equal Area", "albers_conical_equal_area", CENTRAL },
	{ "Lambert Azimuthal Equal Area", "lambert_azimuthal_equal_area", ORIGIN },
	{ "Lambert Conic Conformal (2SP)", "lambert_conformal_conic", CENTRAL },
	{ "Lambert Cylindrical Equal Area", "lambert_cylindrical_equal_area", CENTRAL },
	{ "Mercator (variant A)", "mercator", ORIGIN },
	{ "Mercator (variant B)", "mercator", ORIGIN },
	{ "Polar Stereographic (variant A)", "polar_stereographic", FROM_POLE },
	{ "Polar Stereographic (variant B)", "polar_stereographic", FROM_POLE },
	{ "Sinusoidal", "sinusoidal", ORIGIN },
	{ "Transverse Mercator", "transverse_mercator", CENTRAL },
};

/* In degrees or metres, which are the units that PROJJSON gives by name alone. */
static double size_of(const cJSON *unit)
{
	double factor = 1;

	zf_json_to_double(zf_json_get(unit, "conversion_factor"), &factor);
	return zf_is(zf_json_get_string(unit, "type"), "AngularUnit") ? factor * 180 / G_PI
	                                                              : factor;
}

/* A plain number, or one with its unit. NaN if there is none. */
static double measure_of(const cJSON *measure)
{
	double value = NAN;

	zf_json_to_double(cJSON_IsObject(measure) ? zf_json_get(measure, "value") : measure,
	                  &value);
	return value * size_of(zf_json_get(measure, "unit"));
}

static double parameter(const cJSON *conversion, int64_t code, int64_t other_code)
{
	const cJSON *each;

	cJSON_ArrayForEach (each, zf_json_get(conversion, "parameters")) {
		int64_t own = 0;

		if (zf_json_to_int(zf_json_get(zf_json_get(each, "id"), "code"), &own) &&
		    (own == code || own == other_code))
			return measure_of(each);
	}
	return NAN;
}

static void add_number(cJSON *mapping, const char *name, double value)
{
	if (!isnan(value))
		zf_json_set(mapping, name, zf_json_new_double(value));
}

static void add_parallels(cJSON *mapping, const cJSON *conversion)
{
	double parallels[] = { parameter(conversion, FIRST_PARALLEL, POLAR_PARALLEL),
		               parameter(conversion, SECOND_PARALLEL, 0) };

	if (!isnan(parallels[0]))
		zf_json_set(mapping, "standard_parallel",
		            zf_json_new_doubles(parallels, isnan(parallels[1]) ? 1 : 2));
}

static void add_projection(cJSON *mapping, const Method *method, const cJSON *conversion,
                           double metres)
{
	double polar = parameter(conversion, POLAR_PARALLEL, 0);

	cJSON_AddStringToObject(mapping, "grid_mapping_name", method->cf);
	add_number(mapping, method->longitude,
	           isnan(polar) ? parameter(conversion, ORIGIN_LONGITUDE, FALSE_ORIGIN_LONGITUDE)
	                        : parameter(conversion, POLAR_LONGITUDE, 0));
	add_number(mapping, "latitude_of_projection_origin",
	           isnan(polar) ? parameter(conversion, ORIGIN_LATITUDE, FALSE_ORIGIN_LATITUDE)
	                        : copysign(90, polar));
	add_parallels(mapping, conversion);
	add_number(mapping,
	           zf_is(method->cf, "transverse_mercator") ? "scale_factor_at_central_meridian"
	                                                    : "scale_factor_at_projection_origin",
	           parameter(conversion, ORIGIN_SCALE, 0));
	add_number(mapping, "false_easting",
	           parameter(conversion, EASTING, FALSE_ORIGIN_EASTING) / metres);
	add_number(mapping, "false_northing",
	           parameter(conversion, NORTHING, FALSE_ORIGIN_NORTHING) / metres);
}

static void add_ellipsoid(cJSON *mapping, const cJSON *geographic)
{
	const cJSON *datum = zf_json_get(geographic, "datum");
	const cJSON *ellipsoid =
	        zf_json_get(datum ? datum : zf_json_get(geographic, "datum_ensemble"), "ellipsoid");
	static const char *const same_names[] = { "semi_major_axis", "semi_minor_axis",
		                                  "inverse_flattening" };

	for (size_t i = 0; i < G_N_ELEMENTS(same_names); i++)
		add_number(mapping, same_names[i],
		           measure_of(zf_json_get(ellipsoid, same_names[i])));
	add_number(mapping, "earth_radius", measure_of(zf_json_get(ellipsoid, "radius")));
	add_number(mapping, "longitude_of_prime_meridian",
	           measure_of(zf_json_get(zf_json_get(datum, "prime_meridian"), "longitude")));
}

static char *name_length(double metres)
{
	char digits[G_ASCII_DTOSTR_BUF_SIZE];

	if (metres == 1 || metres == 1000)
		return g_strdup(metres == 1 ? "m" : "km");
	if (fabs(metres - 1200.0 / 3937) < 1e-12)
		return g_strdup("US_survey_foot");
	return g_strconcat(g_ascii_formatd(digits, sizeof digits, "%.15g", metres), " m", NULL);
}

/* Without the heights, and the way to another datum, that may be wrapped around it. */
static const cJSON *horizontal_part(const cJSON *crs)
{
	const cJSON *components = zf_json_get(crs, "components");
	const cJSON *inner = components ? components->child : zf_json_get(crs, "source_crs");

	return inner ? horizontal_part(inner) : crs;
}

void zf_grid_mapping_describe(ZfCrs *crs, const cJSON *projjson)
{
	const cJSON *horizontal = horizontal_part(projjson);
	const cJSON *conversion = zf_json_get(horizontal, "conversion");
	const cJSON *axes = zf_json_get(zf_json_get(horizontal, "coordinate_system"), "axis");
	const char *type = zf_json_get_string(horizontal, "type");
	const char *name = zf_json_get_string(zf_json_get(conversion, "method"), "name");
	double unit = size_of(zf_json_get(cJSON_GetArrayItem(axes, 0), "unit"));

	if (zf_is(type, "GeographicCRS") && fabs(unit - 1) < 1e-9) {
		crs->kind = ZF_CRS_GEOGRAPHIC;
		cJSON_AddStringToObject(crs->mapping, "grid_mapping_name", "latitude_longitude");
		add_ellipsoid(crs->mapping, horizontal);
	} else if (zf_is(type, "ProjectedCRS")) {
		crs->kind = ZF_CRS_PROJECTED;
		crs->units = name_length(unit);
		for (const Method *method = methods; method < methods + G_N_ELEMENTS(methods);
		     method++)
			if (zf_is(name, method->epsg))
				add_projection(crs->mapping, method, conversion, unit);
		add_ellipsoid(crs->mapping, zf_json_get(horizontal, "base_crs"));
	}
}
