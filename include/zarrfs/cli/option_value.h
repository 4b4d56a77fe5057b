/* Addresses and values as they were typed. Any may hold a secret, so no error quotes them. */
#pragma once

#include "zarrfs/cli/option_table.h"

/* As zf_set_option(). */
bool zf_take_value(ZfOptions *options, const ZfOption *option, const char *text, GError **error);

/*
 * Adds the address of a store, which was written at a place such as "argument 2". A relative path
 * starts from the folder, unless that is NULL. @FILE adds those that the file lists.
 */
bool zf_take_address(ZfOptions *options, const char *text, const char *place, const char *folder,
                     GError **error);

/* Whether a word is close enough to a known name to be no secret. The name may be NULL. */
bool zf_is_misspelling(const char *word, const char *name);

/* Fails with "there is no KIND", and the nearest of the names. Only a misspelling is quoted. */
bool zf_fail_unknown(const char *kind, const char *wrong, GPtrArray *names, GError **error);
