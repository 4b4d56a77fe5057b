/*
 * Text in JSON that is not Unicode.
 *
 * Python keeps a byte that it cannot decode as a lone surrogate from \udc80 to \udcff, and writes
 * it so. cJSON refuses those. Such bytes are often UTF-8 that was taken for ASCII.
 */
#pragma once

#include <stdbool.h>

/* In place, before parsing: each becomes the three bytes that UTF-8 would give it. Returns `json`.
 */
char *zf_unescape_lone_surrogates(char *json);

/*
 * After parsing: those become the bytes that they stand for, and what is then no UTF-8 becomes
 * U+FFFD. Returns whether it has replaced the text, which may be NULL.
 */
bool zf_repair_text(char **text);
