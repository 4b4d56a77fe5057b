#include "zarrfs/store/service.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/store/address.h"

#define SHORTEST_LABEL 3
#define LONGEST_LABEL 63

void zf_service_clear(ZfService *service)
{
	g_free(service->endpoint);
	g_free(service->region);
	g_free(service->headers);
}

bool zf_service_add_header(ZfService *service, const char *name, const char *value, GError **error)
{
	static const char *const reserved[] = { "host",       "range",          "accept-encoding",
		                                "connection", "content-length", "transfer-encoding",
		                                NULL };
	g_autofree char *lower = g_ascii_strdown(name, -1), *before = NULL;

	if (!zf_consists_of(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.") || !value ||
	    strpbrk(value, "\r\n"))
		return zf_fail(error, INVALID, "one of its headers is no NAME: VALUE on one line");
	if (g_strv_contains(reserved, lower) || g_str_has_prefix(lower, "if-"))
		return zf_fail(
		        error, UNSUPPORTED,
		        "one of its headers would choose the host, or the bytes that are sent");
	before = service->headers;
	service->headers = g_strconcat(before ? before : "", name, ": ", value, "\n", NULL);
	return true;
}

static bool parse_endpoint(const char *text, ZfUrl *url)
{
	g_auto(ZfAddress) address = { 0 };

	return zf_endpoint_parse(text, &address, NULL) &&
	       zf_url_parse_prefix(address.name, NULL, url, NULL);
}

bool zf_service_is_at(const ZfService *service, const char *endpoint)
{
	g_auto(ZfUrl) own = { 0 }, other = { 0 };

	if (!parse_endpoint(service->endpoint, &own))
		return false;
	if (!endpoint)
		return g_regex_match_simple(
		               "^s3(?:[.-][a-z]+(?:-[a-z]+)+-\\d)?\\.amazonaws\\.com\\z",
		               own.authority, 0, 0) &&
		       !*own.path;
	return parse_endpoint(endpoint, &other) && zf_is(zf_url_below(&own, &other), "");
}

bool zf_service_has_bucket_in_host(const ZfService *service, const char *bucket)
{
	g_auto(ZfUrl) endpoint = { 0 };

	return !service->forces_path_style && strlen(bucket) >= SHORTEST_LABEL &&
	       strlen(bucket) <= LONGEST_LABEL &&
	       zf_consists_of(bucket, G_CSET_a_2_z G_CSET_DIGITS "-") &&
	       parse_endpoint(service->endpoint, &endpoint) && *endpoint.authority != '[' &&
	       !zf_consists_of(endpoint.authority, G_CSET_DIGITS ".:");
}

bool zf_service_locate(const ZfService *service, ZfUrl *url, GError **error)
{
	g_auto(ZfUrl) endpoint = { 0 };

	if (!parse_endpoint(service->endpoint, &endpoint))
		return zf_fail(error, INVALID,
		               "its endpoint is not of the form https://HOST[:PORT]");

	g_autofree char *address =
	        zf_service_has_bucket_in_host(service, url->authority)
	                ? g_strconcat(endpoint.scheme, "://", url->authority, ".",
	                              endpoint.authority, endpoint.path, url->path, NULL)
	                : g_strconcat(endpoint.scheme, "://", endpoint.authority, endpoint.path,
	                              "/", url->authority, url->path, NULL);

	zf_url_clear(url);
	return zf_url_parse(address, &endpoint, url, error);
}
