#include "zarrfs/cf/geo/crs.h"

#include "zarrfs/base/util.h"
#include "zarrfs/cf/geo/grid_mapping.h"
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

static bool is_wkt(const char *text)
{
	return g_regex_match_simple(WKT, text, G_REGEX_RAW, 0);
}

static bool is_code(const char *text)
{
	return g_regex_match_simple("^\\w+:\\w+$", text, G_REGEX_RAW, 0);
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
	       (*definition == '{' || is_wkt(definition) || is_code(definition));
}

/* WKT is passed on as it is, with or without PROJ. */
static void resolve(ZfCrs *crs, ZfProj *proj, const char *definition)
{
	g_auto(ZfProjCrs) described = { 0 };
	bool is_known =
	        proj && is_for_proj(definition) && zf_proj_describe(proj, definition, &described);

	if (!is_known && !is_wkt(definition)) {
		crs->failure = proj ? "PROJ does not know it"
		                    : "that takes the library PROJ 8 or 9, which is not installed";
		return;
	}
	crs->mapping = cJSON_CreateObject();
	if (is_known)
		zf_grid_mapping_describe(crs, described.json);
	else if (g_str_has_prefix(definition, "GEOGC") && !strstr(definition, "DERIVINGCONVERSION"))
		crs->kind = ZF_CRS_GEOGRAPHIC;
	else if (g_str_has_prefix(definition, "PROJC"))
		crs->kind = ZF_CRS_PROJECTED;
	add_parameters(crs, described.parameters);
	cJSON_AddStringToObject(crs->mapping, "crs_wkt",
	                        is_wkt(definition) ? definition : described.wkt);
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
