/* Decides where a redirect or a symbolic link may lead, for stores that references have named. */
#pragma once

#include <glib.h>

typedef struct ZfGuard {
	/* For a URL or a real path. Returns the address to go on to, or NULL. Any thread may call.
	 */
	char *(*admit)(const struct ZfGuard *guard, const char *address, GError **error);
} ZfGuard;
