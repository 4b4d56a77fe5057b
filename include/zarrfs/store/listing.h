/* Listings that come as pages of XML, each with a token for the next. */
#pragma once

#include "zarrfs/store/store.h"

/* The first six are paths of elements; `truncated` and `encoding` may be NULL. */
typedef struct {
	const char *root, *folder, *file, *next, *truncated, *encoding;
	const char *token_parameter; /* it sorts before the others, as a signature needs */
	const char *parameters;      /* ending with "prefix=" */
} ZfListingFormat;

extern const ZfListingFormat zf_s3_listing, zf_azure_listing;

/* Adds a page's names below `prefix`, and replaces `*token` with the next one, or with NULL. */
bool zf_listing_parse(const ZfListingFormat *format, const char *xml, size_t size,
                      const char *prefix, char **token, ZfListing *listing, GError **error);

/* Of the folder below the store's own prefix. Blocks until it has every page. */
bool zf_listing_fetch(const ZfListingFormat *format, ZfStore *store, const char *root,
                      const char *folder, ZfListing *listing, GError **error);
