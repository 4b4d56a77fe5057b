#include "zarrfs/cf/geo/proj.h"

#include <dlfcn.h>
#include <proj.h>
#include <proj_experimental.h>
#include <string.h>

#define LIBRARY (PROJ_VERSION_MAJOR == 8 ? "libproj.so.22" : "libproj.so.25")
/* clang-format off */
#define FUNCTIONS(X) \
	X(context_create) X(context_destroy) X(context_set_enable_network) X(log_level) X(create) \
	X(destroy) X(is_crs) X(is_equivalent_to_with_ctx) X(as_wkt) X(as_proj_string) X(as_projjson) \
	X(crs_alter_geodetic_crs) X(create_crs_to_crs) X(normalize_for_visualization) X(trans_generic)
/* clang-format on */
#define DECLARE(name) typeof(proj_##name) *(name);
#define FIND(name) proj->name = (typeof(proj->name))dlsym(library, "proj_" #name);

struct ZfProj {
	PJ_CONTEXT *context;
	PJ *projection;
	FUNCTIONS(DECLARE)
};

static const char *const one_line[] = { "MULTILINE=NO", NULL };

static void *open_library(void *unused)
{
	return dlopen(LIBRARY, RTLD_LAZY);
}

ZfProj *zf_proj_new(void)
{
	static GOnce opening = G_ONCE_INIT;
	void *library = g_once(&opening, open_library, NULL);

	if (!library)
		return NULL;

	ZfProj *proj = g_new0(ZfProj, 1);

	FUNCTIONS(FIND)
	proj->context = proj->context_create();
	proj->log_level(proj->context, PJ_LOG_NONE);
	proj->context_set_enable_network(proj->context, false);
	return proj;
}

void zf_proj_free(ZfProj *proj)
{
	proj->destroy(proj->projection);
	proj->context_destroy(proj->context);
	g_free(proj);
}

cJSON *zf_proj_describe(ZfProj *proj, const char *definition)
{
	PJ *object = proj->create(proj->context, definition);
	const char *text = object && proj->is_crs(object)
	                           ? proj->as_projjson(proj->context, object, NULL)
	                           : NULL;
	g_autoptr(cJSON) json = text ? zf_json_parse(text, strlen(text), NULL) : NULL;

	if (json) {
		text = proj->as_wkt(proj->context, object, PJ_WKT2_2019, one_line);
		zf_json_set(json, "wkt", text ? cJSON_CreateString(text) : NULL);
		text = proj->as_proj_string(proj->context, object, PJ_PROJ_5, NULL);
		zf_json_set(json, "proj", text ? cJSON_CreateString(text) : NULL);
	}
	proj->destroy(object);
	return zf_json_get(json, "wkt") ? g_steal_pointer(&json) : NULL;
}

bool zf_proj_are_equivalent(ZfProj *proj, const char *one, const char *other)
{
	PJ *first = proj->create(proj->context, one), *second = proj->create(proj->context, other);
	bool are_equivalent =
	        first && second &&
	        proj->is_equivalent_to_with_ctx(proj->context, first, second,
	                                        PJ_COMP_EQUIVALENT_EXCEPT_AXIS_ORDER_GEOGCRS);

	proj->destroy(first);
	proj->destroy(second);
	return are_equivalent;
}

char *zf_proj_with_datum(ZfProj *proj, const char *definition, const char *geographic)
{
	PJ *object = proj->create(proj->context, definition);
	PJ *base = geographic ? proj->create(proj->context, geographic) : NULL;
	PJ *altered =
	        object && base ? proj->crs_alter_geodetic_crs(proj->context, object, base) : NULL;
	char *text = object ? g_strdup(proj->as_wkt(proj->context, altered ?: object, PJ_WKT2_2019,
	                                            one_line))
	                    : NULL;

	proj->destroy(altered);
	proj->destroy(base);
	proj->destroy(object);
	return text;
}

bool zf_proj_use(ZfProj *proj, const char *definition)
{
	PJ *found = proj->create_crs_to_crs(proj->context, "EPSG:4326", definition, NULL);

	proj->destroy(proj->projection);
	proj->projection = found ? proj->normalize_for_visualization(proj->context, found) : NULL;
	proj->destroy(found);
	return proj->projection != NULL;
}

void zf_proj_project(ZfProj *proj, double *x, double *y, size_t count, bool is_inverse)
{
	proj->trans_generic(proj->projection, is_inverse ? PJ_INV : PJ_FWD, x, sizeof *x, count, y,
	                    sizeof *y, count, NULL, 0, 0, NULL, 0, 0);
}
