#include "zarrfs/cf/geo/proj.h"

#include <dlfcn.h>
#include <string.h>

/* From proj.h, where they have not changed since PROJ 7. */
enum { LOG_NONE = 0, PROJ_5 = 0, WKT2_2019 = 2, EXCEPT_AXIS_ORDER = 2 };

struct ZfProj {
	void *context;
	void *(*context_create)(void);
	void *(*context_destroy)(void *context);
	int (*context_set_enable_network)(void *context, int is_enabled);
	int (*log_level)(void *context, int level);
	void *(*create)(void *context, const char *definition);
	void *(*destroy)(void *object);
	int (*is_crs)(const void *object);
	int (*is_equivalent_to_with_ctx)(void *context, const void *one, const void *other,
	                                 int criterion);
	const char *(*as_wkt)(void *context, const void *object, int type,
	                      const char *const *options);
	const char *(*as_proj_string)(void *context, const void *object, int type,
	                              const char *const *options);
	const char *(*as_projjson)(void *context, const void *object, const char *const *options);
};

/* PROJ 9, then 8. */
static void *open_library(void *unused)
{
	void *library = dlopen("libproj.so.25", RTLD_LAZY);

	return library ? library : dlopen("libproj.so.22", RTLD_LAZY);
}

#define FIND(name) proj->name = (typeof(proj->name))dlsym(library, "proj_" #name)

ZfProj *zf_proj_new(void)
{
	static GOnce opening = G_ONCE_INIT;
	void *library = g_once(&opening, open_library, NULL);

	if (!library)
		return NULL;

	ZfProj *proj = g_new(ZfProj, 1);

	FIND(context_create);
	FIND(context_destroy);
	FIND(context_set_enable_network);
	FIND(log_level);
	FIND(create);
	FIND(destroy);
	FIND(is_crs);
	FIND(is_equivalent_to_with_ctx);
	FIND(as_wkt);
	FIND(as_proj_string);
	FIND(as_projjson);
	proj->context = proj->context_create();
	proj->log_level(proj->context, LOG_NONE);
	proj->context_set_enable_network(proj->context, false);
	return proj;
}

void zf_proj_free(ZfProj *proj)
{
	proj->context_destroy(proj->context);
	g_free(proj);
}

bool zf_proj_describe(ZfProj *proj, const char *definition, ZfProjCrs *crs)
{
	static const char *const one_line[] = { "MULTILINE=NO", NULL };
	void *object = proj->create(proj->context, definition);

	if (object && proj->is_crs(object)) {
		const char *json = proj->as_projjson(proj->context, object, NULL);

		crs->json = json ? zf_json_parse(json, strlen(json), NULL) : NULL;
		crs->wkt = g_strdup(proj->as_wkt(proj->context, object, WKT2_2019, one_line));
		crs->parameters =
		        g_strdup(proj->as_proj_string(proj->context, object, PROJ_5, NULL));
	}
	proj->destroy(object);
	return crs->json && crs->wkt;
}

bool zf_proj_are_equivalent(ZfProj *proj, const char *one, const char *other)
{
	void *first = proj->create(proj->context, one),
	     *second = proj->create(proj->context, other);
	bool are_equivalent =
	        first && second &&
	        proj->is_equivalent_to_with_ctx(proj->context, first, second, EXCEPT_AXIS_ORDER);

	proj->destroy(first);
	proj->destroy(second);
	return are_equivalent;
}

void zf_proj_crs_clear(ZfProjCrs *crs)
{
	g_free(crs->wkt);
	g_free(crs->parameters);
	cJSON_Delete(crs->json);
}
