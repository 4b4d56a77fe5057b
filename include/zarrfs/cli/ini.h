/* INI files as people write them: also with ";" comments, comments after a value, and quotes. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
	char *key; /* in lower case, with "-" for "_" */
	char *value;
} ZfIniPair;

typedef struct {
	char *name;
	GPtrArray *pairs;
	const char *repeated; /* "it" if the section stands twice, or a key that does; or NULL */
} ZfIniSection;

/* A list of ZfIniSection, each with the keys of [DEFAULT] that it lacks. One key may be repeated.
 */
GPtrArray *zf_parse_ini(const char *text, const char *repeatable, GError **error);

bool zf_ini_has_key(const ZfIniSection *section, const char *key);
