/*
 * How a message names an address at which nothing has been found, and which may so be mistyped.
 * base/quote.h has the reason.
 */
#pragma once

#include "zarrfs/store/store.h"

/* Notes a place such as "argument 2". The last `length` bytes of the address were written there. */
void zf_note_address_place(ZfStoreOptions *options, const char *address, const char *place,
                           size_t length);

/*
 * Whether a local path is surely no secret: it exists, or is plain and either has an extension or
 * starts with a folder that exists. The part from `written` on is what the user gave.
 */
bool zf_is_quotable_path(const char *path, const char *written);

/* The `name` of a ZfAddress, or one like it, as far as it may be quoted. */
char *zf_quotable_name(const char *name);

/*
 * That of any text, after its place unless it is whole; or only the place. It looks at a local
 * path. `is_whole` may be NULL.
 */
char *zf_name_unfound(const char *text, const ZfStoreOptions *options, bool *is_whole);

/* The name of an address that has been opened, which hides only what still looks like a secret. */
char *zf_name_found(const char *text);
