#include "zarrfs/grib/identity.h"

#include <math.h>

#include "zarrfs/base/checksum.h"
#include "zarrfs/grib/times.h"

#define FIRST_LOCAL 192 /* from here on, each centre has its own numbers in edition 2 */
#define FIRST_LOCAL_IN_1 128
#define ISOBARIC 100

/* Fields of one parameter, level and time that differ in one of these are of different things. */
static const char *const variant_keys[] = { "derivedForecast",
	                                    "probabilityType",
	                                    "scaledValueOfLowerLimit",
	                                    "scaleFactorOfLowerLimit",
	                                    "scaledValueOfUpperLimit",
	                                    "scaleFactorOfUpperLimit",
	                                    "percentileValue",
	                                    "quantileValue",
	                                    "clusterIdentifier",
	                                    "constituentType",
	                                    "aerosolType",
	                                    "typeOfSizeInterval",
	                                    "scaledValueOfFirstSize",
	                                    "scaledValueOfSecondSize",
	                                    "scaledValueOfFirstWavelength",
	                                    "sourceSinkChemicalPhysicalProcess",
	                                    "modeNumber",
	                                    "directionNumber",
	                                    "frequencyNumber",
	                                    "waveDirectionNumber",
	                                    "waveFrequencyNumber",
	                                    "instrumentType",
	                                    "scaledValueOfCentralWaveNumber",
	                                    "channel",
	                                    "tileIndex",
	                                    "attributeOfTile",
	                                    "spatialProcessing",
	                                    NULL };

static bool is_edition_1(const codes_handle *message)
{
	return zf_key_number(message, "edition") == 1;
}

static void append_word(GString *words, const char *word)
{
	g_string_append_printf(words, "%s%s", words->len ? "_" : "", word);
}

/* An analysis and the forecasts from it are one variable; an ensemble's mean or an error is not. */
static char *describe_variant(const codes_handle *message)
{
	static const char *const plain[] = { "", "an", "fc", "cf", "pf", "4v", NULL };
	GString *words = g_string_new(NULL);
	g_autofree char *type = zf_key_text(message, "marsType");
	double process = zf_key_number(message, "typeOfGeneratingProcess");

	if (!g_strv_contains(plain, type))
		append_word(words, type);
	if (process == 6 || process == 7)
		append_word(words, "error");
	for (const char *const *key = variant_keys; *key; key++) {
		g_autofree char *word =
		        zf_key_is_given(message, *key)
		                ? g_strdup_printf("%s%.0f", *key, zf_key_number(message, *key))
		                : NULL;

		if (word)
			append_word(words, word);
	}
	return g_string_free(words, false);
}

static char *describe_parameter(const codes_handle *message)
{
	if (is_edition_1(message))
		return g_strdup_printf("p%.0f_%.0f", zf_key_number(message, "table2Version"),
		                       zf_key_number(message, "indicatorOfParameter"));
	return g_strdup_printf("p%.0f_%.0f_%.0f", zf_key_number(message, "discipline"),
	                       zf_key_number(message, "parameterCategory"),
	                       zf_key_number(message, "parameterNumber"));
}

static bool is_local(const codes_handle *message)
{
	return zf_key_number(message, "table2Version") >= FIRST_LOCAL_IN_1 ||
	       zf_key_number(message, "indicatorOfParameter") >= FIRST_LOCAL_IN_1 ||
	       zf_key_number(message, "discipline") >= FIRST_LOCAL ||
	       zf_key_number(message, "parameterCategory") >= FIRST_LOCAL ||
	       zf_key_number(message, "parameterNumber") >= FIRST_LOCAL;
}

static long type_of_level(const codes_handle *message, bool is_second)
{
	long type = 0;

	codes_get_long(message,
	               is_edition_1(message) ? "indicatorOfTypeOfLevel"
	               : is_second           ? "typeOfSecondFixedSurface"
	                                     : "typeOfFirstFixedSurface",
	               &type);
	return type;
}

/* ERA5's deepest soil ends at 255, which ecCodes takes for missing. */
static double read_old_level(const codes_handle *message, bool is_second)
{
	const char *key = is_second ? "bottomLevel" : "topLevel";

	if (!zf_key_is_given(message, "topLevel"))
		return zf_key_number(message, "level");
	return zf_key_is_given(message, key) ? zf_key_number(message, key) : 255;
}

/* Pressures are in hPa. NaN if there is no such level. */
static double read_level(const codes_handle *message, bool is_second)
{
	const char *value =
	        is_second ? "scaledValueOfSecondFixedSurface" : "scaledValueOfFirstFixedSurface";
	const char *factor =
	        is_second ? "scaleFactorOfSecondFixedSurface" : "scaleFactorOfFirstFixedSurface";
	long type = type_of_level(message, is_second);

	if (is_edition_1(message))
		return read_old_level(message, is_second);
	if (type == 255 || !zf_key_is_given(message, value))
		return NAN;

	double exponent = (zf_key_is_given(message, factor) ? zf_key_number(message, factor) : 0) +
	                  (type == ISOBARIC ? 2 : 0);

	return exponent > 0 ? zf_key_number(message, value) / pow(10, exponent)
	                    : zf_key_number(message, value) * pow(10, -exponent);
}

bool zf_identify_field(codes_handle *message, ZfGribField *field, GError **error)
{
	const char *member =
	        zf_key_is_given(message, "perturbationNumber") ? "perturbationNumber" : "number";
	double first = read_level(message, false), second = read_level(message, true);
	g_autofree char *parameter = describe_parameter(message),
	                *variant = describe_variant(message),
	                *statistic = zf_key_text(message, "stepType"),
	                *centre = is_local(message) ? zf_key_text(message, "centre") : NULL;

	field->member = zf_key_is_given(message, member) ? (int64_t)zf_key_number(message, member)
	                                                 : ZF_NO_MEMBER;
	field->levels[0] = isnan(first) ? 0 : first + 0; /* which makes a negative zero plain */
	field->levels[1] = isnan(second) ? field->levels[0] : second + 0;

	g_autofree char *quantity =
	        g_strdup_printf("%s %s %s %ld %ld %d %s", parameter, centre ?: "", statistic,
	                        type_of_level(message, false), type_of_level(message, true),
	                        field->member == ZF_NO_MEMBER, variant);

	field->quantity = zf_digest(quantity, strlen(quantity));
	return zf_read_times(message, field, error);
}

static bool is_known(const char *text)
{
	return *text && !zf_is(text, "unknown") && !zf_is(text, "~");
}

static void copy_key(cJSON *to, const char *name, const codes_handle *message, const char *key)
{
	g_autofree char *text = zf_key_text(message, key);

	if (is_known(text))
		cJSON_AddStringToObject(to, name, text);
}

static const struct {
	const char *types;    /* a regular expression */
	const char *units[2]; /* for each edition */
	const char *positive, *standard_name;
} level_kinds[] = {
	{ "^isobaricInhPa", { "hPa", "hPa" }, "down", "air_pressure" },
	{ "^isobaricInPa", { "Pa", "hPa" }, "down", "air_pressure" },
	{ "^isobaricLayer$", { "kPa", "hPa" }, "down", "air_pressure" },
	{ "^pressureFromGround", { "hPa", "Pa" }, "up" },
	{ "^heightAboveGround$", { "m", "m" }, "up", "height" },
	{ "^heightAboveSea$", { "m", "m" }, "up", "altitude" },
	{ "^heightAbove.*Layer$", { "hm", "m" }, "up" },
	{ "^depthBelowLand", { "cm", "m" }, "down", "depth" },
	{ "^depthBelowSea$", { "m", "m" }, "down", "depth" },
	{ "^theta$", { "K", "K" }, "up", "air_potential_temperature" },
	{ "^(hybrid|generalVertical|soil)", { "1", "1" }, "down" },
};

static cJSON *describe_level(const codes_handle *message, const char *type)
{
	cJSON *level = cJSON_CreateObject();

	cJSON_AddStringToObject(level, "long_name", type);
	cJSON_AddStringToObject(level, "axis", "Z");
	for (size_t i = 0; i < G_N_ELEMENTS(level_kinds); i++) {
		if (!zf_matches(level_kinds[i].types, type))
			continue;
		cJSON_AddStringToObject(level, "units",
		                        level_kinds[i].units[!is_edition_1(message)]);
		cJSON_AddStringToObject(level, "positive", level_kinds[i].positive);
		if (level_kinds[i].standard_name)
			cJSON_AddStringToObject(level, "standard_name",
			                        level_kinds[i].standard_name);
		return level;
	}
	copy_key(level, "units", message, "unitsOfFirstFixedSurface");
	return level;
}

static void add_method(cJSON *attributes, const char *statistic)
{
	static const char *const methods[][2] = { { "accum", "time: sum" },
		                                  { "avg", "time: mean" },
		                                  { "max", "time: maximum" },
		                                  { "min", "time: minimum" },
		                                  { "sd", "time: standard_deviation" },
		                                  { "rms", "time: root_mean_square" } };

	for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
		if (zf_is(statistic, methods[i][0]))
			cJSON_AddStringToObject(attributes, "cell_methods", methods[i][1]);
}

/* ecCodes names the parameter alone, also where the field is a probability or a spread of it. */
static void describe_variable(cJSON *attributes, const codes_handle *message, const char *variant)
{
	static const char *const copied[] = { "paramId",  "shortName", "typeOfLevel",
		                              "stepType", "centre",    NULL };
	bool follows_grid = zf_key_number(message, "uvRelativeToGrid") != 0 &&
	                    !zf_key_is(message, "gridType", "regular_ll");

	copy_key(attributes, "long_name", message, "name");
	if (!zf_json_get(attributes, "long_name"))
		copy_key(attributes, "long_name", message, "parameterName");
	if (zf_key_is_given(message, "probabilityType"))
		cJSON_AddStringToObject(attributes, "units", "%");
	else
		copy_key(attributes, "units", message, "units");
	if (!*variant)
		copy_key(attributes, "standard_name", message, "cfName");
	else
		cJSON_AddStringToObject(attributes, "GRIB_variant", variant);

	const char *name = zf_json_get_string(attributes, "standard_name");

	if (follows_grid && zf_matches("^(east|north)ward_wind$", name))
		zf_json_set(attributes, "standard_name",
		            cJSON_CreateString(*name == 'e' ? "x_wind" : "y_wind"));
	if (follows_grid)
		copy_key(attributes, "GRIB_uvRelativeToGrid", message, "uvRelativeToGrid");
	for (const char *const *key = copied; *key; key++) {
		g_autofree char *own = g_strconcat("GRIB_", *key, NULL);

		copy_key(attributes, own, message, *key);
	}
}

cJSON *zf_name_field(const codes_handle *message)
{
	cJSON *names = cJSON_CreateObject(),
	      *attributes = cJSON_AddObjectToObject(names, "attributes");
	g_autofree char *name = zf_key_text(message, "cfVarName"),
	                *short_name = zf_key_text(message, "shortName"),
	                *parameter = describe_parameter(message),
	                *type = zf_key_text(message, "typeOfLevel"),
	                *variant = describe_variant(message),
	                *statistic = zf_key_text(message, "stepType"),
	                *numbered = g_strdup_printf("level%ld", type_of_level(message, false));
	const char *level_type = !is_known(type) ? numbered
	                         : zf_is(type, "isobaricInPa") && !is_edition_1(message)
	                                 ? "isobaricInhPa"
	                                 : type;

	cJSON_AddStringToObject(names, "name",
	                        is_known(name)         ? name
	                        : is_known(short_name) ? short_name
	                                               : parameter);
	cJSON_AddStringToObject(names, "level_type", level_type);
	cJSON_AddStringToObject(names, "statistic", zf_is(statistic, "instant") ? "" : statistic);
	cJSON_AddStringToObject(names, "variant", variant);
	describe_variable(attributes, message, variant);
	add_method(attributes, statistic);
	zf_json_set(names, "level", describe_level(message, level_type));
	if (zf_matches("^(isobaricIn|hybrid$|generalVertical)", type))
		cJSON_AddTrueToObject(names, "is_named_alike");
	return names;
}
