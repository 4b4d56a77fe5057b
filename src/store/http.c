/* A store on a plain web server. */
#include "zarrfs/store/remote.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define MAX_INDEX_PAGE (64 * ZF_MIB)

typedef struct {
	char *root;  /* ends with a slash */
	char *query; /* with its question mark, or empty */
	bool has_escaped_keys;
} Http;

static char *url_of(const Http *http, const char *plain)
{
	g_autofree char *escaped = g_uri_escape_string(plain, "/", FALSE);
	const char *key = escaped, *end = strrchr(http->root, '/');

	if (zf_is(key, ZF_OWN_KEY))
		return g_strdup_printf("%.*s%s", (int)(end - http->root), http->root, http->query);
	for (; g_str_has_prefix(key, "../"); key += strlen("../"))
		end = memrchr(http->root, '/', end - http->root);
	return g_strdup_printf("%.*s/%s%s", (int)(end - http->root), http->root, key, http->query);
}

static void http_prepare(void *service, const ZfFetch *fetch, ZfRequest *request)
{
	const Http *http = service;
	const char *key = fetch->key;

	request->url =
	        http->has_escaped_keys
	                ? g_strconcat(http->root, key, strchr(key, '?') ? "" : http->query, NULL)
	                : url_of(http, key);
	request->follow_redirects = true;
}

/* The server may be an object store, whose code tells an absent key from a dead bucket or token. */
static ZfVerdict http_classify(void *service, const ZfResponse *response, GError **error)
{
	g_autofree char *code = zf_response_code(response);
	long status = response->status;

	if (status == 404 && (!code || zf_is(code, "NoSuchKey") || zf_is(code, "BlobNotFound")))
		return ZF_VERDICT_ABSENT;
	if (status == 403 && (!code || zf_is(code, "AccessDenied")))
		zf_set_error(error, FORBIDDEN, "HTTP 403: access is denied");
	else if (status == 401)
		zf_set_error(error, FAILED, "HTTP 401: the server wants a password or a token");
	else
		zf_set_error(error, FAILED, "HTTP %ld%s%s", status, code ? " " : "",
		             code ? code : "");
	return zf_status_is_retryable(status) ? ZF_VERDICT_RETRY : ZF_VERDICT_FAIL;
}

/* HTTP has no listings, but the index pages of nginx, Apache and Python link to each folder. */
static bool http_list(void *service, ZfStore *store, const char *folder, ZfListing *listing,
                      GError **error)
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

static void http_free(void *service)
{
	Http *http = service;

	g_free(http->root);
	g_free(http->query);
	g_free(http);
}

ZfStore *zf_http_open(const ZfStore *base, const ZfAddress *address, GError **error)
{
	static const ZfServiceKind kind = { { http_prepare, http_classify }, http_list, http_free };
	Http *http = g_new(Http, 1);

	http->root =
	        g_strconcat(address->scheme, "://", address->authority, address->path, "/", NULL);
	http->query = address->query ? g_strconcat("?", address->query, NULL) : g_strdup("");
	http->has_escaped_keys = base->options->guard != NULL;

	ZfStore model = *base;

	model.lacks_suffix_ranges = strstr(address->authority, ".blob.core.") != NULL;

	ZfStore *store = zf_remote_open(&model, &kind, http, error);

	if (store) {
		store->climbable = g_strdup(address->path);
		store->identity = g_strconcat(address->authority, http->query, NULL);
	}
	return store;
}
