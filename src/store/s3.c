/* A store in an S3 bucket, at Amazon or at any service that speaks the protocol. */
#include "zarrfs/store/remote.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/store/sigv4.h"
#include "zarrfs/store/xml.h"

#define MAX_LISTING_PAGE (16 * ZF_MIB)
#define LABEL_CHARACTERS G_CSET_a_2_z G_CSET_DIGITS "-"

typedef struct {
	const ZfStoreOptions *options;
	char *bucket;
	char *prefix;       /* empty, or ends with a slash */
	ZfAddress endpoint; /* all NULL for Amazon's own */
	ZfAwsConfig config; /* its region belongs to the store's thread, which may correct it */
} S3;

static bool consists_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

static bool is_region(const char *text)
{
	return consists_of(text, LABEL_CHARACTERS G_CSET_A_2_Z "_");
}

/* Amazon prefers the bucket in the host name, but its certificates cover only plain names. */
static char *host_and_root(const S3 *s3, GString *path)
{
	const char *region = s3->config.region;
	const char *domain = g_str_has_prefix(region, "cn-") ? "amazonaws.com.cn" : "amazonaws.com";

	if (s3->endpoint.authority) {
		g_string_append_printf(path, "%s/%s", s3->endpoint.path, s3->bucket);
		return g_strdup(s3->endpoint.authority);
	}
	if (consists_of(s3->bucket, LABEL_CHARACTERS))
		return g_strdup_printf("%s.s3.%s.%s", s3->bucket, region, domain);
	g_string_append_printf(path, "/%s", s3->bucket);
	return g_strdup_printf("s3.%s.%s", region, domain);
}

static void s3_prepare(void *service, const ZfFetch *fetch, ZfRequest *request)
{
	const S3 *s3 = service;
	g_autoptr(GString) path = g_string_new(NULL);
	g_autofree char *host = host_and_root(s3, path);
	const char *query = fetch->query ? fetch->query : "";

	if (!fetch->query || path->len == 0)
		g_string_append_c(path, '/');
	if (!fetch->query) {
		g_string_append_uri_escaped(path, s3->prefix, "/", FALSE);
		g_string_append_uri_escaped(path, fetch->key, "/", FALSE);
	}
	request->url = g_strconcat(s3->endpoint.scheme ? s3->endpoint.scheme : "https", "://", host,
	                           path->str, *query ? "?" : "", query, NULL);
	if (s3->options->requester_pays)
		g_ptr_array_add(request->headers, g_strdup("x-amz-request-payer: requester"));
	if (s3->config.keys.access_key) {
		const ZfSigned target = { host, path->str, query, s3->config.region,
			                  g_get_real_time() / G_USEC_PER_SEC };

		zf_sigv4_sign(&target, &s3->config.keys, request->headers);
	}
}

static const char *cure_for_denial(const S3 *s3)
{
	if (s3->options->no_sign_request)
		return "the bucket is not public; leave out --no-sign-request";
	if (!s3->config.keys.access_key)
		return "no credentials were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
		       "or use --profile";
	return "check the path and these credentials' rights; some buckets need --requester-pays";
}

static const struct {
	const char *code;
	ZfVerdict verdict;
	const char *cure;
} known_errors[] = {
	{ "NoSuchBucket", ZF_VERDICT_FAIL, "check the bucket's name and --endpoint-url" },
	{ "InvalidAccessKeyId", ZF_VERDICT_FAIL,
	  "check the access key ID; a public bucket needs only --no-sign-request" },
	{ "SignatureDoesNotMatch", ZF_VERDICT_FAIL, "check the secret access key" },
	{ "ExpiredToken", ZF_VERDICT_FAIL, "renew the session token and mount again" },
	{ "RequestTimeTooSkewed", ZF_VERDICT_FAIL, "set this machine's clock" },
	{ "InvalidObjectState", ZF_VERDICT_FAIL, "the object is archived; restore it first" },
	{ "RequestTimeout", ZF_VERDICT_RETRY, "the connection is too slow" },
};

/* A request to the wrong region is answered with the right one. */
static bool is_redirected(S3 *s3, const ZfResponse *response, const char *code)
{
	g_autofree char *named = zf_xml_find(response->excuse, "Error/Region");
	const char *header = zf_response_header(response, "x-amz-bucket-region");
	const char *region = header ? header : named;
	bool misdirected = response->status / 100 == 3 ||
	                   zf_is(code, "AuthorizationHeaderMalformed") ||
	                   zf_is(code, "IllegalLocationConstraintException");

	if (!misdirected || !region || !is_region(region))
		return false;
	g_free(s3->config.region);
	s3->config.region = g_strdup(region);
	return true;
}

static ZfVerdict s3_judge(void *service, const ZfResponse *response, GError **error)
{
	S3 *s3 = service;
	long status = response->status;
	g_autofree char *code = zf_xml_find(response->excuse, "Error/Code");
	g_autofree char *message = zf_xml_find(response->excuse, "Error/Message");

	/* Any other 404 is a missing bucket or a gateway's own page, and says nothing of the key.
	 */
	if (status == 404 && zf_is(code, "NoSuchKey"))
		return ZF_VERDICT_ABSENT;
	if (status == 403 && (!code || zf_is(code, "AccessDenied"))) {
		zf_set_error(error, FORBIDDEN, "HTTP 403 AccessDenied: %s", cure_for_denial(s3));
		return ZF_VERDICT_FAIL;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(known_errors); i++) {
		if (zf_is(code, known_errors[i].code)) {
			zf_set_error(error, FAILED, "HTTP %ld %s: %s", status, code,
			             known_errors[i].cure);
			return known_errors[i].verdict;
		}
	}

	bool may_pass = is_redirected(s3, response, code) || zf_status_may_pass(status);

	if (code)
		zf_set_error(error, FAILED, "HTTP %ld %s: %s", status, code,
		             message ? message : "");
	else
		zf_set_error(error, FAILED, "HTTP %ld%s", status,
		             may_pass ? "" : ", which is not an S3 answer; check --endpoint-url");
	return may_pass ? ZF_VERDICT_RETRY : ZF_VERDICT_FAIL;
}

typedef struct {
	GPtrArray *prefixes;
	char *next_token;
	bool is_listing, truncated, url_encoded;
} Page;

static void read_page_element(const char *path, const char *text, void *context)
{
	Page *page = context;

	if (zf_is(path, "ListBucketResult"))
		page->is_listing = true;
	else if (zf_is(path, "ListBucketResult/CommonPrefixes/Prefix"))
		g_ptr_array_add(page->prefixes, g_strdup(text));
	else if (zf_is(path, "ListBucketResult/IsTruncated"))
		page->truncated = zf_is(text, "true");
	else if (zf_is(path, "ListBucketResult/EncodingType"))
		page->url_encoded = zf_is(text, "url");
	else if (zf_is(path, "ListBucketResult/NextContinuationToken") && !page->next_token)
		page->next_token = g_strdup(text);
}

static void add_names(const Page *page, const char *prefix, GPtrArray *names)
{
	ZF_EACH (char, listed, page->prefixes) {
		g_autofree char *key =
		        page->url_encoded
		                ? g_uri_unescape_string(g_strdelimit(listed, "+", ' '), NULL)
		                : g_strdup(listed);

		if (key && g_str_has_prefix(key, prefix) && strlen(key) > strlen(prefix))
			g_ptr_array_add(names, g_strndup(key + strlen(prefix),
			                                 strlen(key) - strlen(prefix) - 1));
	}
}

static char *listing_query(const char *prefix, const char *token)
{
	GString *query = g_string_new(NULL);

	if (token) {
		g_string_append(query, "continuation-token=");
		g_string_append_uri_escaped(query, token, NULL, FALSE);
		g_string_append_c(query, '&');
	}
	g_string_append(query, "delimiter=%2F&encoding-type=url&list-type=2&prefix=");
	g_string_append_uri_escaped(query, prefix, NULL, FALSE);
	return g_string_free(query, FALSE);
}

/* Replaces `token` with that of the next page, or with NULL after the last. */
static bool list_page(ZfStore *store, const char *prefix, char **token, GPtrArray *names,
                      GError **error)
{
	g_autofree char *used = g_steal_pointer(token);
	g_autofree char *query = listing_query(prefix, used);
	const ZfFetch fetch = {
		.key = "", .query = query, .length = MAX_LISTING_PAGE, .urgent = true
	};
	g_autoptr(GPtrArray) prefixes = g_ptr_array_new_with_free_func(g_free);
	g_auto(ZfFetched) answer = { 0 };
	Page page = { .prefixes = prefixes };

	zf_store_fetch_all(store, &fetch, 1, &answer);
	if (answer.error) {
		g_propagate_error(error, g_steal_pointer(&answer.error));
		return false;
	}

	bool parsed = answer.bytes &&
	              zf_xml_walk(g_bytes_get_data(answer.bytes, NULL),
	                          g_bytes_get_size(answer.bytes), read_page_element, &page, NULL);
	g_autofree char *next = page.next_token;

	if (!parsed || !page.is_listing)
		return zf_fail(error, FAILED, "the answer is not a whole S3 listing");
	if (page.truncated && (!next || zf_is(used, next)))
		return zf_fail(error, FAILED, "the listing stops short, with no way to go on");
	add_names(&page, prefix, names);
	*token = page.truncated ? g_steal_pointer(&next) : NULL;
	return true;
}

static bool s3_list(void *service, ZfStore *store, const char *folder, GPtrArray *names,
                    GError **error)
{
	g_autofree char *prefix = g_strconcat(((S3 *)service)->prefix, folder, NULL);
	char *token = NULL;

	do {
		if (!list_page(store, prefix, &token, names, error))
			return false;
	} while (token);
	return true;
}

static void s3_free(void *service)
{
	S3 *s3 = service;

	zf_aws_config_clear(&s3->config);
	zf_address_clear(&s3->endpoint);
	g_free(s3->bucket);
	g_free(s3->prefix);
	g_free(s3);
}

static bool parse_endpoint(const char *text, ZfAddress *endpoint, GError **error)
{
	g_autofree char *url = g_strconcat(strstr(text, "://") ? "" : "https://", text, NULL);

	if (!zf_address_parse(url, endpoint, error))
		return false;
	if ((!zf_is(endpoint->scheme, "http") && !zf_is(endpoint->scheme, "https")) ||
	    endpoint->query ||
	    !consists_of(endpoint->authority, LABEL_CHARACTERS G_CSET_A_2_Z "_.:[]"))
		return zf_fail(error, USAGE,
		               "the endpoint %s is not of the form https://HOST[:PORT]",
		               endpoint->name);
	return true;
}

static bool configure(S3 *s3, GError **error)
{
	if (!consists_of(s3->bucket, LABEL_CHARACTERS G_CSET_A_2_Z "._:"))
		return zf_fail(error, USAGE,
		               "the bucket's name has characters that S3 does not allow");
	if (!zf_aws_config_load(s3->options, &s3->config, error))
		return false;
	if (!is_region(s3->config.region))
		return zf_fail(error, USAGE, "'%s' is not a region such as us-west-2",
		               s3->config.region);
	if (s3->options->requester_pays && !s3->config.keys.access_key)
		return zf_fail(error, FAILED, "--requester-pays needs signed requests: %s",
		               cure_for_denial(s3));
	return !s3->config.endpoint || parse_endpoint(s3->config.endpoint, &s3->endpoint, error);
}

ZfStore *zf_s3_open(const ZfStore *base, const ZfAddress *address, GError **error)
{
	static const ZfServiceKind kind = { s3_prepare, s3_judge, s3_list, s3_free };
	S3 *s3 = g_new0(S3, 1);
	ZfStore store = *base;

	s3->options = base->options;
	s3->bucket = g_strdup(address->authority);
	s3->prefix = *address->path ? g_strconcat(address->path + 1, "/", NULL) : g_strdup("");
	if (!configure(s3, error)) {
		s3_free(s3);
		return NULL;
	}
	if (!s3->config.keys.access_key && !s3->options->no_sign_request)
		store.remark = "no AWS credentials were found, so requests are anonymous";
	return zf_remote_open(&store, &kind, s3, error);
}
