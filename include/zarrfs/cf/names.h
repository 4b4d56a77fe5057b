/* One netCDF namespace. Legal names stay as they are; the others change, alike on every mount. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct ZfNames ZfNames;

ZfNames *zf_names_new(void);
void zf_names_free(ZfNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfNames, zf_names_free)

/* Reserve every name first, so that a changed name never takes a legal one's place. */
void zf_names_reserve(ZfNames *names, const char *name);

/* The netCDF name for a name in the store: the same on every call. Owned by `names`. */
const char *zf_names_get(ZfNames *names, const char *name);

/* A legal name like `wish` that nothing else has. Owned by `names`. */
const char *zf_names_invent(ZfNames *names, const char *wish);

/* A copy of a list such as the `coordinates` attribute, with the changed names changed. */
char *zf_names_translate(const ZfNames *names, const char *list);
