/*
 * As much of Jinja as Kerchunk's specification uses: between {{ and }}, names, whole numbers,
 * quoted text, + - * // % and ~, brackets, and calls of other templates such as f(c='text').
 */
#pragma once

#include "zarrfs/base/json.h"

/* A chain of names, from the innermost. */
typedef struct ZfBinding {
	const char *name;
	const char *text; /* or NULL, for a number */
	int64_t number;
	const struct ZfBinding *outer;
} ZfBinding;

/* `templates` maps names to text; `bindings` may be NULL. */
char *zf_template_render(const char *text, GHashTable *templates, const ZfBinding *bindings,
                         GError **error);
