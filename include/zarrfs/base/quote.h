/*
 * What a message may repeat of text that was typed or pasted.
 *
 * A mistyped address can have its password or token anywhere, so text that did not parse is never
 * quoted. A path that parsed, but leads nowhere, is quoted as far as it is plain.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether it has only what ordinary names have: none of the signs that set off a secret. */
bool zf_is_plain_path(const char *path);

/* Whether it ends as a file's name does, as in ".zarr". */
bool zf_has_extension(const char *path);

/* A copy of a path or key, which ends in "..." where it stops being plain. */
char *zf_quotable(const char *path);

/* Whether free text, such as an option's value, holds a login or a query as an address does. */
bool zf_may_hold_secret(const char *text);
