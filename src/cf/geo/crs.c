#include "zarrfs/cf/geo/crs.h"

#include <math.h>

#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/proj.h"

#define MOST_RESOLVED 1000 /* each takes PROJ some milliseconds */
#define LONGEST_DEFINITION (64 * ZF_KIB)
#define LONGEST_CODE 128

/* A number, "EPSG:4326", an OGC URL or an OGC URN. */
#define CODE \
	"^\\s*(?|()(\\d+)|(\\w+):+(\\w+)|.*/crs/(\\w+)/[^/]*/(\\w+)/?|urn:.*:crs:(\\w+):[^:]*:(\\w+))\\s*$"
#define WKT "^\\s*\\w+\\s*\\["

struct ZfCrsTable {
	GHashTable *by_definition;
	GHashTable *equivalent; /* pairs of definitions, each as one text */
	ZfProj *proj;
};

static void free_crs(void *data)
{
	ZfCrs *crs = data;

	cJSON_Delete(crs->mapping);
	g_free(crs->units);
	g_free(crs);
}

ZfCrsTable *zf_crs_table_new(void)
{
	ZfCrsTable *table = g_new0(ZfCrsTable, 1);

	table->by_definition = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_crs);
	table->equivalent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return table;
}

void zf_crs_table_close_proj(ZfCrsTable *table)
{
	g_clear_pointer(&table->proj, zf_proj_free);
}

void zf_crs_table_free(ZfCrsTable *table)
{
	zf_crs_table_close_proj(table);
	g_hash_table_destroy(table->by_definition);
	g_hash_table_destroy(table->equivalent);
	g_free(table);
}

static char *definition_in(const cJSON *value)
{
	if (cJSON_IsObject(value))
		return zf_json_print(value);

	const char *text = value ? value->valuestring : NULL;

	if (!text || !*text || strlen(text) > LONGEST_CODE)
		return text && *text ? g_strdup(text) : NULL;

	g_autoptr(GRegex) code = g_regex_new(CODE, G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!g_regex_match(code, text, 0, &match))
		return g_strdup(text);

	g_autofree char *authority = g_match_info_fetch(match, 1),
	                *number = g_match_info_fetch(match, 2);
	g_autofree char *upper = g_ascii_strup(*authority ? authority : "EPSG", -1);

	return g_strconcat(upper, ":", number, NULL);
}

char *zf_crs_definition(const cJSON *attributes)
{
	const cJSON *gdal = zf_json_get(attributes, "_CRS");
	const cJSON *choices[] = {
		zf_json_get(gdal, "wkt"),
		zf_json_get(gdal, "projjson"),
		zf_json_get(gdal, "url"),
		cJSON_IsString(gdal) ? gdal : NULL,
		zf_json_get(attributes, "proj:wkt2"),
		zf_json_get(attributes, "proj:projjson"),
		zf_json_get(attributes, "proj:code"),
		zf_json_get(attributes, "proj:epsg"),
		zf_json_get(attributes, "crs_wkt"),
		zf_json_get(attributes, "spatial_ref"),
	};
	char *definition = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(choices) && !definition; i++)
		definition = definition_in(choices[i]);
	return definition;
}

char *zf_crs_informal_definition(const cJSON *attributes)
{
	static const char *const names[] = { "epsg",          "epsg_code",    "crs",
		                             "proj4",         "proj4_params", "proj4text",
		                             "proj4string",   "proj_params",  "pyproj_srs",
		                             "esri_pe_string" };
	char *definition = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(names) && !definition; i++)
		definition = definition_in(zf_json_get(attributes, names[i]));
	return definition;
}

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

/* From PROJJSON to CF's names, for the tools that read no WKT, such as Panoply. */
static void describe(ZfCrs *crs, const cJSON *projjson)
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

/* CDO projects with these, and takes them only as an operation. */
static void add_parameters(ZfCrs *crs, const char *parameters)
{
	g_autoptr(GString) text = g_string_new(parameters);

	g_string_replace(text, " +type=crs", "", 0);
	if (parameters && crs->kind == ZF_CRS_PROJECTED)
		cJSON_AddStringToObject(crs->mapping, "proj_params", text->str);
}

/* It would take other text for the name of a file to read, or for something to search for. */
static bool is_for_proj(const char *definition)
{
	return strlen(definition) <= LONGEST_DEFINITION &&
	       (*definition == '{' || zf_matches(WKT, definition) ||
	        zf_matches("^\\w+:\\w+$", definition));
}

/* WKT is passed on as it is, with or without PROJ. */
static void resolve(ZfCrs *crs, ZfProj *proj, const char *definition)
{
	g_autoptr(cJSON) known =
	        proj && is_for_proj(definition) ? zf_proj_describe(proj, definition) : NULL;

	if (!known && !zf_matches(WKT, definition)) {
		crs->failure = proj ? "PROJ does not know it" : "that takes " ZF_NO_PROJ;
		return;
	}
	crs->mapping = cJSON_CreateObject();
	if (known)
		describe(crs, known);
	else if (g_str_has_prefix(definition, "GEOGC") && !strstr(definition, "DERIVINGCONVERSION"))
		crs->kind = ZF_CRS_GEOGRAPHIC;
	else if (g_str_has_prefix(definition, "PROJC"))
		crs->kind = ZF_CRS_PROJECTED;
	add_parameters(crs, zf_json_get_string(known, "proj"));
	cJSON_AddStringToObject(crs->mapping, "crs_wkt",
	                        zf_matches(WKT, definition) ? definition
	                                                    : zf_json_get_string(known, "wkt"));
}

bool zf_crs_table_are_same(ZfCrsTable *table, const char *one, const char *other)
{
	g_autofree char *pair = g_strdup_printf("%zu %s%s", strlen(one), one, other);

	if (zf_is(one, other) || g_hash_table_contains(table->equivalent, pair))
		return true;
	if (!table->proj)
		table->proj = zf_proj_new();
	return table->proj && is_for_proj(one) && is_for_proj(other) &&
	       zf_proj_are_equivalent(table->proj, one, other) &&
	       g_hash_table_add(table->equivalent, g_steal_pointer(&pair));
}

const ZfCrs *zf_crs_table_get(ZfCrsTable *table, const char *definition)
{
	ZfCrs *crs = g_hash_table_lookup(table->by_definition, definition);

	if (crs)
		return crs;
	crs = g_new0(ZfCrs, 1);
	g_hash_table_insert(table->by_definition, g_strdup(definition), crs);
	if (!table->proj)
		table->proj = zf_proj_new();
	if (g_hash_table_size(table->by_definition) <= MOST_RESOLVED)
		resolve(crs, table->proj, definition);
	else
		crs->failure =
		        "the store has more of them than the limit of " G_STRINGIFY(MOST_RESOLVED);
	return crs;
}
