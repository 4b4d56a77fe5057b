/* A store on a plain web server. */
#include "zarrfs/store/remote.h"

#include "zarrfs/base/error.h"

#define AUTHORIZATION "Authorization:"
#define TOKEN_CURE "check the address, and what --token-command prints"

typedef struct {
	char *root;  /* ends with a slash */
	char *query; /* with its question mark, or empty */
	bool has_escaped_keys, is_google;
	GStrv headers;            /* or NULL */
	ZfCredentialCache *token; /* or NULL */
	ZfCookies *cookies;       /* under --netrc, or NULL */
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
	request->cookies = http->cookies;
	request->has_token = http->token != NULL;
	for (char **header = http->headers; header && *header; header++)
		if (**header && !(http->token && g_ascii_strncasecmp(*header, AUTHORIZATION,
		                                                     strlen(AUTHORIZATION)) == 0))
			g_ptr_array_add(request->headers, g_strdup(*header));
	if (http->is_google)
		zf_bypass_google_cache(request);
	if (!http->token)
		return;

	g_autoptr(ZfCredentials) credentials = zf_credential_cache_get(http->token);

	zf_add_printf(request->headers, AUTHORIZATION " Bearer %s", credentials->token);
}

/* Only a denial that blames no token may be that of a key which is absent. */
static ZfVerdict classify_denial(const Http *http, const ZfResponse *response, const char *code,
                                 GError **error)
{
	bool is_plain = (!code || zf_is(code, "AccessDenied")) &&
	                !zf_response_header(response, "www-authenticate") &&
	                !strcasestr(response->body->str, "expired");

	if (http->token) {
		ZfVerdict verdict =
		        zf_classify_refused_credentials(http->token, response, TOKEN_CURE, error);

		if (verdict == ZF_VERDICT_RETRY || !is_plain)
			return verdict;
		g_clear_error(error);
	}
	if (is_plain)
		zf_set_error(error, FORBIDDEN, "HTTP 403: access is denied");
	else
		zf_set_error(error, FAILED, "HTTP 403%s%s%s", code ? " " : "", code ? code : "",
		             *http->query ? ": the token in the address is wrong or has expired"
		                          : "");
	return ZF_VERDICT_FAIL;
}

/* The server may be an object store, whose code tells an absent key from a dead bucket or token. */
static ZfVerdict http_classify(void *service, const ZfResponse *response, GError **error)
{
	/* Those of S3; of Azure's blobs, Data Lake and static websites; and of Hugging Face. */
	static const char *const absent[] = { "NoSuchKey",          "BlobNotFound",  "PathNotFound",
		                              "WebContentNotFound", "EntryNotFound", NULL };
	const Http *http = service;
	g_autofree char *code = zf_response_code(response);
	long status = response->status;

	if (status == 404 && (!code || g_strv_contains(absent, code)))
		return ZF_VERDICT_ABSENT;
	if (status == 401 && http->token)
		return zf_classify_refused_credentials(http->token, response, TOKEN_CURE, error);
	if (status == 403)
		return classify_denial(http, response, code, error);
	if (status == 401)
		zf_set_error(
		        error, FAILED, "HTTP 401: the server wants a password or a token; %s",
		        http->cookies
		                ? "check the login for its host, or for the one that it redirects to, in ~/.netrc"
		                : "check the address, or for https:// use --netrc or --token-command");
	else
		zf_set_error(error, FAILED, "HTTP %ld%s%s", status, code ? " " : "",
		             code ? code : "");
	return zf_status_is_retryable(status) ? ZF_VERDICT_RETRY : ZF_VERDICT_FAIL;
}

static void http_free(void *service)
{
	Http *http = service;

	g_clear_pointer(&http->token, zf_credential_cache_free);
	g_clear_pointer(&http->cookies, zf_cookies_free);
	g_strfreev(http->headers);
	g_free(http->root);
	g_free(http->query);
	g_free(http);
}

/* No secret is sent in the clear. */
static bool log_in(Http *http, ZfStore *base, GError **error)
{
	const ZfStoreOptions *options = base->options;
	bool is_secure = zf_is(base->address.scheme, "https");

	if (options->no_sign_request)
		return true;
	if (!is_secure && options->token_command)
		base->remark =
		        "the token of --token-command is not sent, since the address is not https://";
	http->cookies = options->uses_netrc ? zf_cookies_new() : NULL;
	if (is_secure && options->token_command)
		http->token = zf_credential_cache_new(zf_find_commanded_token, options,
		                                      base->io->renewers, error);
	return !*error;
}

ZfStore *zf_http_open(ZfStore *base, GError **error)
{
	static const ZfServiceKind kind = { { http_prepare, http_classify }, NULL, http_free };
	Http *http = g_new0(Http, 1);
	const ZfAddress *address = &base->address;

	http->root =
	        g_strconcat(address->scheme, "://", address->authority, address->path, "/", NULL);
	http->query = address->query ? g_strconcat("?", address->query, NULL) : g_strdup("");
	http->has_escaped_keys = base->options->guard != NULL;
	http->is_google = g_str_has_suffix(address->authority, "storage.googleapis.com");
	http->headers =
	        base->options->headers ? g_strsplit(base->options->headers, "\n", -1) : NULL;
	base->is_climbable = true;
	base->lacks_suffix_ranges = strstr(address->authority, ".blob.core.") != NULL;
	if (!log_in(http, base, error)) {
		http_free(http);
		return NULL;
	}

	g_autofree char *identity = g_strconcat(address->authority, http->query, NULL);

	return zf_remote_open(base, address->authority, identity, &kind, http, error);
}
