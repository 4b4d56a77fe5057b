/* The wildcards of a pattern: *, ?, {a,b} and {1..9}. In an address with a scheme, ? is none. */
#pragma once

#include "zarrfs/store/fields.h"

#define ZF_MOST_MATCHES 10000

bool zf_is_pattern(const char *text);

/* The bytes that are wildcards in a pattern whose fields have been parsed. */
const char *zf_wildcards_of(const char *pattern);

/* Adds a text for each choice that its braces allow. */
bool zf_expand_braces(GPtrArray *expanded, const char *pattern, GError **error);

typedef struct {
	GRegex *regex;  /* captures what each wildcard matches; NULL if the pattern is too long */
	GString *kinds; /* the first byte of each of those */
} ZfGlob;

/* The field of each label that is not NULL matches only that. */
ZfGlob zf_glob_compile(const char *pattern, const char *wildcards, char *const *labels);
void zf_glob_clear(ZfGlob *glob);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfGlob, zf_glob_clear)

/* What each wildcard has matched, after the whole text; or NULL. */
GStrv zf_glob_match(const ZfGlob *glob, const char *text);
