/* Listings: pages of XML, each with a token for the next, or the index page of a web server. */
#pragma once

#include "zarrfs/store/store.h"

/* The first six are paths of elements; `truncated` and `encoding` may be NULL. */
typedef struct {
	const char *root, *folder, *file, *next, *truncated, *encoding;
	const char *token_parameter; /* it sorts before the others, as a signature needs */
	const char *parameters, *flat_parameters; /* each ending with "prefix=" */
} ZfListingFormat;

extern const ZfListingFormat zf_s3_listing, zf_azure_listing;

/* Adds a page's names below `prefix`, and replaces `*token` with the next one, or with NULL. */
bool zf_listing_parse(const ZfListingFormat *format, const char *xml, size_t size,
                      const char *prefix, char **token, ZfListing *listing, GError **error);

/* As zf_store_list_all(), unsorted. Without a format, it reads an index page. */
bool zf_listing_fetch(const ZfListingFormat *format, ZfStore *store, const char *folder,
                      ZfListing *listing, GError **error);
