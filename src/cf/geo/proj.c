#include "zarrfs/cf/geo/proj.h"

#include <dlfcn.h>
#include <proj.h>
#include <string.h>

#define LIBRARY (PROJ_VERSION_MAJOR == 8 ? "libproj.so.22" : "libproj.so.25")
/* clang-format off */
#define FUNCTIONS(X) \
	X(context_create) X(context_destroy) X(context_set_enable_network) X(log_level) X(create) \
	X(destroy) X(is_crs) X(is_equivalent_to_with_ctx) X(as_wkt) X(as_proj_string) X(as_projjson)
/* clang-format on */
#define DECLARE(name) typeof(proj_##name) *(name);
#define FIND(name) proj->name = (typeof(proj->name))dlsym(library, "proj_" #name);

struct ZfProj {
	PJ_CONTEXT *context;
	FUNCTIONS(DECLARE)
};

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

	ZfProj *proj = g_new(ZfProj, 1);

	FUNCTIONS(FIND)
	proj->context = proj->context_create();
	proj->log_level(proj->context, PJ_LOG_NONE);
	proj->context_set_enable_network(proj->context, false);
	return proj;
}

void zf_proj_free(ZfProj *proj)
{
	proj->context_destroy(proj->context);
	g_free(proj);
}

cJSON *zf_proj_describe(ZfProj *proj, const char *definition)
{
	static const char *const one_line[] = { "MULTILINE=NO", NULL };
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
