#include "zarrfs/net/redirects.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/quote.h"

#define MOST_REDIRECTS 10
#define AS_WRITTEN (G_URI_FLAGS_ENCODED | G_URI_FLAGS_PARSE_RELAXED)

static bool have_same_origin(const char *one, const char *other)
{
	g_autoptr(GUri) a = g_uri_parse(one, AS_WRITTEN, NULL),
	                b = g_uri_parse(other, AS_WRITTEN, NULL);

	return a && b && zf_is(g_uri_get_scheme(a), g_uri_get_scheme(b)) &&
	       g_strcmp0(g_uri_get_host(a), g_uri_get_host(b)) == 0 &&
	       g_uri_get_port(a) == g_uri_get_port(b);
}

/* The service's own headers go only to its own host. */
void zf_redirects_prepare(ZfRedirects *redirects, const ZfServer *server, const ZfFetch *fetch,
                          ZfRequest *request)
{
	guint usual_headers = request->headers->len;

	server->dialect->prepare(server->service, fetch, request);
	if (redirects->count > 0) {
		g_autofree char *own = request->url;

		request->url = g_strdup(redirects->url);
		if (!have_same_origin(own, request->url))
			g_ptr_array_set_size(request->headers, (int)usual_headers);
	}
	g_clear_pointer(&redirects->url, g_free);
	if (request->follow_redirects &&
	    (server->guard || request->has_token || request->cookies)) {
		request->follow_redirects = false;
		redirects->url = g_strdup(request->url);
	}
}

bool zf_is_redirect_to_follow(const ZfRedirects *redirects, const ZfResponse *response)
{
	return redirects->url && response->status / 100 == 3 &&
	       zf_response_header(response, "location");
}

bool zf_redirects_take(ZfRedirects *redirects, const ZfGuard *guard, const ZfResponse *response,
                       GError **error)
{
	g_autofree char *from = g_steal_pointer(&redirects->url);
	g_autofree char *to = g_uri_resolve_relative(from, zf_response_header(response, "location"),
	                                             AS_WRITTEN, NULL);

	if (!to || ++redirects->count > MOST_REDIRECTS)
		zf_set_error(error, FAILED, "%s", to ? "too many times" : "to no address");
	else
		redirects->url = guard ? guard->admit(guard, to, error) : g_steal_pointer(&to);
	g_prefix_error(error, "the server redirects: ");
	return redirects->url != NULL;
}

/* Icechunk's redirect storage leads to these schemes. */
static const struct {
	const char *written, *meant, *options;
} stores[] = {
	{ "s3", "s3", " --no-sign-request" },
	{ "gs", "gs", " --no-sign-request" },
	{ "gcs", "gs", " --no-sign-request" },
	{ "tigris", "s3", " --no-sign-request --endpoint-url https://t3.storage.dev" },
	{ "r2", "s3", " --region auto --endpoint-url https://ACCOUNT.r2.cloudflarestorage.com" },
	{ "http+icechunk", "http", "" },
	{ "http+ic", "http", "" },
	{ "https+icechunk", "https", "" },
	{ "https+ic", "https", "" },
};

static char *address_meant(GUri *to, size_t row)
{
	bool is_web = g_str_has_prefix(stores[row].meant, "http");
	const char *query = g_uri_get_query(to);
	g_autoptr(GHashTable) fields = g_uri_parse_params(query ? query : "", -1, "&", 0, NULL);
	const char *account = fields ? g_hash_table_lookup(fields, "account_id") : NULL;
	g_autofree char *decoded = is_web ? NULL : g_uri_unescape_string(g_uri_get_path(to), NULL),
	                *path = zf_quotable(decoded ? decoded : g_uri_get_path(to));
	g_autofree char *address =
	        g_uri_join(AS_WRITTEN, stores[row].meant, NULL, g_uri_get_host(to),
	                   g_uri_get_port(to), "", NULL, NULL);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s%s%s", address, path, stores[row].options);
	if (account && zf_consists_of(account, G_CSET_a_2_z G_CSET_DIGITS))
		g_string_replace(text, "ACCOUNT", account, 1);
	return g_string_free(text, false);
}

/* It is not followed, since a server should not choose the bucket that gets the user's keys. */
bool zf_check_redirect_to_store(const ZfResponse *response, GError **error)
{
	const char *location = zf_response_header(response, "location");
	g_autoptr(GUri) to = location ? g_uri_parse(location, AS_WRITTEN, NULL) : NULL;

	for (size_t row = 0; to && g_uri_get_host(to) && row < G_N_ELEMENTS(stores); row++) {
		if (zf_is(g_uri_get_scheme(to), stores[row].written)) {
			g_autofree char *address = address_meant(to, row);

			return zf_fail(error, MOVED,
			               "the server redirects to another store; use the address %s",
			               address);
		}
	}
	return true;
}

static char *name_in(const char *url)
{
	g_autofree char *path = g_strndup(url, strcspn(url, "?#"));

	return g_uri_unescape_string(strrchr(path, '/'), NULL);
}

bool zf_redirects_lead_elsewhere(const ZfRedirects *redirects, const ZfServer *server,
                                 const ZfFetch *fetch, const ZfResponse *response)
{
	const char *to = redirects->count > 0 ? redirects->url : response->redirected_to;

	if (!to)
		return false;

	g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
	ZfRequest own = { .headers = headers };

	server->dialect->prepare(server->service, fetch, &own);

	g_autofree char *from = own.url, *asked = name_in(from), *reached = name_in(to);

	return !have_same_origin(from, to) && g_strcmp0(asked, reached) != 0;
}
