/* Addresses with wildcards: *, ?, {a,b} and {1..9}. In an address with a scheme, ? is none. */
#pragma once

#include "zarrfs/store/roots.h"

#define ZF_MOST_MATCHES 10000

typedef struct {
	char *address;
	char *label; /* what the wildcards matched, joined by "_"; without any, the last name */
} ZfMatchedAddress;

bool zf_is_pattern(const char *text);

/* A list of ZfMatchedAddress, for the two functions below to add to. */
GPtrArray *zf_matched_addresses_new(void);

void zf_add_as_written(GPtrArray *matched, const char *text);

/*
 * Blocks, and fails, naming the pattern, if nothing matches. A name that ends in a wildcard matches
 * folders, and the files that `is_store_file` accepts.
 */
bool zf_pattern_match(GPtrArray *matched, const char *text, ZfRoots *roots,
                      bool (*is_store_file)(const char *name), GError **error);
