/* Finds the stores that a pattern names, by listing folders. */
#pragma once

#include "zarrfs/store/roots.h"
#include "zarrfs/store/wildcards.h"

#define ZF_MOST_DATED_MATCHES 200000

typedef struct {
	char *address;
	char *label; /* what {NAME} matched; or the wildcards, joined by "_"; or the last name */
	const char *stack; /* that NAME, interned; or NULL */
	char *inner_label; /* likewise for a second {NAME}; or NULL */
	const char *inner_stack;
	ZfNamedDate date;
	bool is_file, is_folder; /* as a listing has said */
} ZfMatchedAddress;

/* A list of ZfMatchedAddress, for the two functions below to add to. */
GPtrArray *zf_matched_addresses_new(void);

void zf_add_as_written(GPtrArray *matched, const char *text);

typedef struct {
	ZfRoots *roots;
	bool (*is_store_file)(const char *name);
	bool (*is_never_folder)(const char *name); /* so that a flat listing would show it */

	/* As zf_date_first() counts. Folders that can hold no step between them are not listed. */
	int64_t from, to;
} ZfPatternSearch;

/*
 * Blocks, and fails, naming the pattern, if nothing matches. A name that ends in * matches folders,
 * and the files that `is_store_file` accepts.
 */
bool zf_pattern_match(GPtrArray *matched, const char *text, const ZfPatternSearch *search,
                      GError **error);
