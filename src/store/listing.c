#include "zarrfs/store/listing.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/xml.h"
#include "zarrfs/store/backend.h"

#define MAX_PAGE_SIZE (16 * ZF_MIB)
#define MAX_INDEX_PAGE (64 * ZF_MIB)
#define MAX_PAGES 10000
#define TRIES_FOR_A_PAGE 4 /* S3 may send broken XML with a status of 200 */

const ZfListingFormat zf_s3_listing = {
	"ListBucketResult",
	"ListBucketResult/CommonPrefixes/Prefix",
	"ListBucketResult/Contents/Key",
	"ListBucketResult/NextContinuationToken",
	"ListBucketResult/IsTruncated",
	"ListBucketResult/EncodingType",
	"continuation-token",
	"delimiter=%2F&encoding-type=url&list-type=2&prefix=",
	"encoding-type=url&list-type=2&prefix=",
};

const ZfListingFormat zf_azure_listing = {
	"EnumerationResults",
	"EnumerationResults/Blobs/BlobPrefix/Name",
	"EnumerationResults/Blobs/Blob/Name",
	"EnumerationResults/NextMarker",
	.token_parameter = "marker",
	.parameters = "comp=list&delimiter=%2F&restype=container&prefix=",
	.flat_parameters = "comp=list&restype=container&prefix=",
};

typedef struct {
	const ZfListingFormat *format;
	GPtrArray *keys; /* those of folders end with a slash */
	char *next;
	bool is_whole, is_truncated, is_encoded;
} Page;

static void read_element(const char *path, const char *text, void *context)
{
	Page *page = context;

	if (zf_is(page->format->root, path))
		page->is_whole = true;
	else if (zf_is(page->format->folder, path) || zf_is(page->format->file, path))
		g_ptr_array_add(page->keys, g_strdup(text));
	else if (zf_is(page->format->truncated, path))
		page->is_truncated = zf_is(text, "true");
	else if (zf_is(page->format->encoding, path))
		page->is_encoded = zf_is(text, "url");
	else if (zf_is(page->format->next, path) && !page->next && *text)
		page->next = g_strdup(text);
}

static void add_names(const Page *page, const char *prefix, ZfListing *listing)
{
	size_t skipped = strlen(prefix);

	ZF_EACH (char, listed, page->keys) {
		g_autofree char *key =
		        page->is_encoded
		                ? g_uri_unescape_string(g_strdelimit(listed, "+", ' '), NULL)
		                : g_strdup(listed);

		if (key && g_str_has_prefix(key, prefix) && key[skipped])
			zf_listing_add(listing, key + skipped,
			               strlen(key) - skipped - g_str_has_suffix(key, "/"),
			               g_str_has_suffix(key, "/"));
	}
}

bool zf_listing_parse(const ZfListingFormat *format, const char *xml, size_t size,
                      const char *prefix, char **token, ZfListing *listing, GError **error)
{
	g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
	Page page = { format, keys };
	bool parsed = zf_xml_walk(xml, size, read_element, &page, NULL);
	g_autofree char *next = page.next;
	bool goes_on = format->truncated ? page.is_truncated : next != NULL;

	if (!parsed || !page.is_whole)
		return zf_fail(error, FAILED, "the answer is not a whole listing");
	if (goes_on && (!next || zf_is(*token, next)))
		return zf_fail(error, FAILED, "the listing stops short, with no way to go on");
	add_names(&page, prefix, listing);
	g_free(*token);
	*token = goes_on ? g_steal_pointer(&next) : NULL;
	return true;
}

static bool fetch_page(const ZfListingFormat *format, ZfStore *store, const char *prefix,
                       char **token, ZfListing *listing, GError **error)
{
	g_autoptr(GString) query = g_string_new(NULL);

	if (*token) {
		g_string_printf(query, "%s=", format->token_parameter);
		g_string_append_c(g_string_append_uri_escaped(query, *token, NULL, false), '&');
	}
	g_string_append(query, listing->flat ? format->flat_parameters : format->parameters);
	g_string_append_uri_escaped(query, prefix, NULL, false);

	const ZfFetch fetch = {
		.key = "", .query = query->str, .length = MAX_PAGE_SIZE, .urgent = true
	};

	for (int tries = 1; tries <= TRIES_FOR_A_PAGE; tries++) {
		g_auto(ZfFetched) answer = zf_store_fetch_now(store, &fetch);
		size_t size = 0;

		if (answer.error) {
			g_propagate_error(error, g_steal_pointer(&answer.error));
			return false;
		}

		const char *xml = answer.bytes ? g_bytes_get_data(answer.bytes, &size) : "";

		if (zf_listing_parse(format, xml, size, prefix, token, listing,
		                     tries == TRIES_FOR_A_PAGE ? error : NULL))
			return true;
	}
	return false;
}

/* HTTP has no listings, but the index pages of nginx, Apache and Python link to each folder. */
static bool read_index(ZfStore *store, const char *folder, ZfListing *listing, GError **error)
{
	const ZfFetch fetch = {
		.key = folder, .length = MAX_INDEX_PAGE, .urgent = true, .is_page = true
	};
	g_auto(ZfFetched) page = zf_store_fetch_now(store, &fetch);

	if (page.error && !zf_error_is(page.error, FORBIDDEN)) {
		g_propagate_error(error, g_steal_pointer(&page.error));
		return false;
	}

	size_t size = 0;
	const char *data = page.bytes ? g_bytes_get_data(page.bytes, &size) : "";
	g_autofree char *html = g_strndup(data, size);
	g_autoptr(GRegex) link = g_regex_new("href=\"(?:\\./)?([^\"/?#]+)(/?)\"",
	                                     G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;

	if (!strcasestr(html, "Index of") && !strcasestr(html, "Directory listing"))
		return zf_fail(
		        error, UNSUPPORTED,
		        "the server lists no folders, so the store needs consolidated metadata "
		        "(zarr.consolidate_metadata writes it); for a bucket, use s3://");
	for (g_regex_match(link, html, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_autofree char *escaped = g_match_info_fetch(match, 1);
		g_autofree char *slash = g_match_info_fetch(match, 2);
		g_autofree char *name = g_uri_unescape_string(escaped, NULL);

		if (name)
			zf_listing_add(listing, name, strlen(name), zf_is(slash, "/"));
	}
	return true;
}

bool zf_listing_fetch(const ZfListingFormat *format, ZfStore *store, const char *folder,
                      ZfListing *listing, GError **error)
{
	if (!format)
		return read_index(store, folder, listing, error);

	g_autofree char *root = zf_address_prefix(&store->address);
	g_autofree char *prefix = g_strconcat(root, folder, NULL), *token = NULL;

	for (int pages = 0; pages < MAX_PAGES; pages++) {
		if (!fetch_page(format, store, prefix, &token, listing, error))
			return false;
		if (!token || listing->is_enough)
			return true;
	}
	return zf_fail(error, FAILED, "the listing has more pages than the limit of %d", MAX_PAGES);
}
