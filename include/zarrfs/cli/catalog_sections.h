/* A catalogue's text as people write it: with comments after a value, quotes, and [DEFAULT]. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define ZF_STORE_KEY "store"

typedef struct {
	size_t number;
	char *key; /* in lower case, with "-" for "_" */
	char *value;
	const char *fault; /* why the line is no key and value, or NULL; it quotes nothing */
	bool is_inherited; /* from [DEFAULT] */
} ZfCatalogLine;

typedef struct {
	char *name;
	size_t number; /* of its heading's line */
	GPtrArray *lines;
	size_t repeated_at; /* a line that repeats a heading, or any key but "store"; or 0 */
} ZfCatalogSection;

/* ZfCatalogSections, each with the keys of [DEFAULT] that it lacks. Errors name the line. */
GPtrArray *zf_parse_sections(const char *text, size_t size, GError **error);

/* The first with this key, or NULL. */
const ZfCatalogLine *zf_catalog_find_line(const ZfCatalogSection *section, const char *key);
