#include "zarrfs/net/redirects.h"

#include "zarrfs/base/error.h"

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
