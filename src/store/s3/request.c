/* Where a request to a bucket goes, and how it is signed. */
#include "zarrfs/store/s3/bucket.h"

#include "zarrfs/store/credentials/sigv4.h"

bool zf_bucket_is_anonymous(const ZfBucket *bucket)
{
	g_autoptr(ZfCredentials) credentials = zf_credential_cache_get(bucket->credentials);

	return !credentials->access_key && !credentials->token;
}

/* Amazon prefers the bucket in the host name, but its certificates cover only plain names. */
static bool is_in_host(const ZfBucket *bucket)
{
	if (bucket->style == ZF_STYLE_AUTO)
		return !bucket->endpoint.authority &&
		       zf_consists_of(bucket->name, G_CSET_a_2_z G_CSET_DIGITS "-");
	return bucket->style == ZF_STYLE_VIRTUAL &&
	       zf_consists_of(bucket->name, G_CSET_a_2_z G_CSET_DIGITS "-.") &&
	       !g_regex_match_simple("^(\\[|[\\d.]+(:|$))",
	                             bucket->endpoint.authority ? bucket->endpoint.authority : "",
	                             0, 0);
}

/* Ceph checks the signature of "tenant:bucket" with the colon encoded. */
static char *host_and_root(const ZfBucket *bucket, const char *region, GString *path)
{
	g_autofree char *service = bucket->endpoint.authority
	                                   ? g_strdup(bucket->endpoint.authority)
	                                   : g_strconcat(bucket->is_fips ? "s3-fips." : "s3.",
	                                                 bucket->is_dual_stack ? "dualstack." : "",
	                                                 region, ".", zf_aws_domain(region), NULL);

	g_string_append(path, bucket->endpoint.path ? bucket->endpoint.path : "");
	if (is_in_host(bucket))
		return g_strconcat(bucket->name, ".", service, NULL);
	g_string_append_uri_escaped(g_string_append_c(path, '/'), bucket->name, NULL, false);
	return g_steal_pointer(&service);
}

static char *url_of(const ZfBucket *bucket, const char *host, const char *path, const char *query)
{
	return g_strconcat(bucket->endpoint.scheme ? bucket->endpoint.scheme : "https", "://", host,
	                   path, *query ? "?" : "", query, NULL);
}

char *zf_bucket_url(const ZfBucket *bucket)
{
	g_autoptr(GString) path = g_string_new(NULL);
	g_autofree char *host = host_and_root(bucket, bucket->region, path);

	return url_of(bucket, host, path->str, "");
}

/* Google refuses its own headers beside those of Amazon's signature. The parameter sorts last. */
static void name_payer(const ZfBucket *bucket, bool is_signed, GString *query, GPtrArray *headers)
{
	const char *project = bucket->is_google ? bucket->options->billing_project : NULL;
	g_autofree char *escaped = project ? g_uri_escape_string(project, ":", false) : NULL;

	if (project && is_signed)
		g_string_append_uri_escaped(
		        g_string_append(query, query->len ? "&userProject=" : "userProject="),
		        project, NULL, false);
	else if (project)
		zf_add_printf(headers, "x-goog-user-project: %s", escaped);
	else if (bucket->options->requester_pays)
		g_ptr_array_add(headers, g_strdup("x-amz-request-payer: requester"));
}

/* Only an anonymous request follows a redirect, so credentials never reach another host. */
void zf_bucket_prepare(void *service, const ZfFetch *fetch, ZfRequest *request)
{
	const ZfBucket *bucket = service;
	g_autoptr(ZfCredentials) credentials = zf_credential_cache_get(bucket->credentials);
	g_autoptr(GString) path = g_string_new(NULL), query = g_string_new(fetch->query);
	const char *region = bucket->region;
	g_autofree char *host = host_and_root(bucket, region, path);

	if (!fetch->query || path->len == 0)
		g_string_append_c(path, '/');
	if (!fetch->query)
		zf_append_key(path, bucket->prefix, fetch->key);
	name_payer(bucket, credentials->access_key != NULL, query, request->headers);
	request->url = url_of(bucket, host, path->str, query->str);
	request->ca_file = bucket->ca_file;
	if (credentials->access_key)
		zf_sigv4_sign(&(ZfSigned){ .service = "s3",
		                           .host = host,
		                           .path = path->str,
		                           .query = query->str,
		                           .region = region,
		                           .time = g_get_real_time() / G_USEC_PER_SEC +
		                                   bucket->clock_error },
		              credentials, request->headers);
	else if (credentials->token)
		zf_add_printf(request->headers, "Authorization: Bearer %s", credentials->token);
	else
		request->follow_redirects = true;
	if (bucket->is_google && request->follow_redirects)
		zf_bypass_google_cache(request);
}
