/* A store in a bucket that speaks S3: Amazon's, Google's, or any other service's. */
#include "zarrfs/store/remote.h"

#include <curl/curl.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/base/xml.h"
#include "zarrfs/store/credentials/aws_chain.h"
#include "zarrfs/store/credentials/aws_config.h"
#include "zarrfs/store/credentials/google_chain.h"
#include "zarrfs/store/credentials/sigv4.h"
#include "zarrfs/store/listing.h"

#define LABEL_CHARACTERS G_CSET_a_2_z G_CSET_DIGITS "-"
#define LONGEST_LABEL 63

typedef struct {
	const ZfStoreOptions *options;
	char *bucket, *prefix;
	ZfAddress endpoint; /* all NULL for Amazon's own */
	ZfCredentialCache *credentials;
	const char *ways_to_sign; /* for a user who has no credentials */

	/* The network loops correct these from the service's answers. */
	_Atomic(const char *) region; /* interned */
	_Atomic int64_t clock_error;  /* seconds */
} S3;

static bool is_region(const char *text)
{
	return strlen(text) <= LONGEST_LABEL &&
	       zf_consists_of(text, LABEL_CHARACTERS G_CSET_A_2_Z "_");
}

static bool is_anonymous(const S3 *s3)
{
	g_autoptr(ZfCredentials) credentials = zf_credential_cache_get(s3->credentials);

	return !credentials->access_key && !credentials->token;
}

/* Amazon prefers the bucket in the host name, but its certificates cover only plain names. */
static char *host_and_root(const S3 *s3, const char *region, GString *path)
{
	if (s3->endpoint.authority) {
		g_string_append_printf(path, "%s/%s", s3->endpoint.path, s3->bucket);
		return g_strdup(s3->endpoint.authority);
	}
	if (zf_consists_of(s3->bucket, LABEL_CHARACTERS))
		return g_strdup_printf("%s.s3.%s.%s", s3->bucket, region, zf_aws_domain(region));
	g_string_append_printf(path, "/%s", s3->bucket);
	return g_strdup_printf("s3.%s.%s", region, zf_aws_domain(region));
}

/* Only an anonymous request follows a redirect, so credentials never reach another host. */
static void s3_prepare(void *service, const ZfFetch *fetch, ZfRequest *request)
{
	const S3 *s3 = service;
	g_autoptr(ZfCredentials) credentials = zf_credential_cache_get(s3->credentials);
	g_autoptr(GString) path = g_string_new(NULL);
	const char *region = s3->region;
	g_autofree char *host = host_and_root(s3, region, path);
	const char *query = fetch->query ? fetch->query : "";
	int64_t now = g_get_real_time() / G_USEC_PER_SEC + s3->clock_error;

	if (!fetch->query || path->len == 0)
		g_string_append_c(path, '/');
	if (!fetch->query)
		zf_append_key(path, s3->prefix, fetch->key);
	request->url = g_strconcat(s3->endpoint.scheme ? s3->endpoint.scheme : "https", "://", host,
	                           path->str, *query ? "?" : "", query, NULL);
	if (s3->options->requester_pays)
		g_ptr_array_add(request->headers, g_strdup("x-amz-request-payer: requester"));
	if (credentials->access_key)
		zf_sigv4_sign(&(ZfSigned){ "s3", host, path->str, query, NULL, region, now },
		              credentials, request->headers);
	else if (credentials->token)
		zf_add_printf(request->headers, "Authorization: Bearer %s", credentials->token);
	else
		request->follow_redirects = true;
}

static const char *cure_for_denial(const S3 *s3)
{
	if (s3->options->is_strangers)
		return "the bucket is not public; to send it your credentials, name it in --allow-references";
	if (s3->options->no_sign_request)
		return "the bucket is not public; leave out --no-sign-request";
	return is_anonymous(s3)
	               ? s3->ways_to_sign
	               : "check the path and these credentials' rights; some buckets need --requester-pays";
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
	{ "InvalidToken", ZF_VERDICT_FAIL, "check the session token" },
	{ "RequestTimeTooSkewed", ZF_VERDICT_RETRY, "set this machine's clock" },
	{ "InvalidObjectState", ZF_VERDICT_FAIL, "the object is archived; restore it first" },
	{ "RequestTimeout", ZF_VERDICT_RETRY, "the connection is too slow" },
};

/* A request to the wrong region is answered with the right one. */
static bool correct_region(S3 *s3, const ZfResponse *response, const char *code)
{
	g_autofree char *named = zf_xml_find(response->error_body, "Error/Region");
	const char *header = zf_response_header(response, "x-amz-bucket-region");
	const char *region = header ? header : named;
	bool misdirected = response->status / 100 == 3 ||
	                   zf_is(code, "AuthorizationHeaderMalformed") ||
	                   zf_is(code, "IllegalLocationConstraintException");

	if (!misdirected || !region || !is_region(region))
		return false;
	s3->region = g_intern_string(region);
	return true;
}

static void correct_clock(S3 *s3, const ZfResponse *response)
{
	const char *date = zf_response_header(response, "date");
	time_t theirs = date ? curl_getdate(date, NULL) : -1;

	if (theirs > 0 && theirs < UINT32_MAX)
		s3->clock_error = theirs - g_get_real_time() / G_USEC_PER_SEC;
}

static ZfVerdict classify_expiry(const S3 *s3, long status, GError **error)
{
	g_autofree char *last_error = NULL;
	bool may_renew = zf_credential_cache_renew(s3->credentials, &last_error);

	zf_set_error(error, FAILED, "HTTP %ld: the token has expired; %s", status,
	             last_error ? last_error
	             : may_renew
	                     ? "its source gives no newer one"
	                     : "renew it and mount again, or use a profile, which is read again");
	return may_renew ? ZF_VERDICT_RETRY : ZF_VERDICT_FAIL;
}

/* The service's own message may quote a token or a signature, so only its code is passed on. */
static ZfVerdict s3_classify(void *service, const ZfResponse *response, GError **error)
{
	S3 *s3 = service;
	long status = response->status;
	g_autofree char *code = zf_response_code(response);

	/* Any other 404 is a missing bucket or a gateway's page, and says nothing of the key. */
	if (status == 404 && zf_is(code, "NoSuchKey"))
		return ZF_VERDICT_ABSENT;
	if ((status == 403 && zf_is(code, "AccessDenied")) || (status == 401 && is_anonymous(s3))) {
		g_set_error(error, ZF_ERROR, status == 403 ? ZF_ERROR_FORBIDDEN : ZF_ERROR_FAILED,
		            "HTTP %ld AccessDenied: %s", status, cure_for_denial(s3));
		return ZF_VERDICT_FAIL;
	}
	if (status == 401 || zf_is(code, "ExpiredToken") || zf_is(code, "TokenRefreshRequired"))
		return classify_expiry(s3, status, error);
	if (zf_is(code, "InvalidAccessKeyId") || zf_is(code, "InvalidToken"))
		zf_credential_cache_renew(s3->credentials,
		                          NULL); /* rotated keys may serve the next read */
	if (zf_is(code, "RequestTimeTooSkewed"))
		correct_clock(s3, response);
	for (size_t i = 0; i < G_N_ELEMENTS(known_errors); i++) {
		if (zf_is(code, known_errors[i].code)) {
			zf_set_error(error, FAILED, "HTTP %ld %s: %s", status, code,
			             known_errors[i].cure);
			return known_errors[i].verdict;
		}
	}

	bool is_retryable = correct_region(s3, response, code) || zf_status_is_retryable(status);

	zf_set_error(error, FAILED, "HTTP %ld %s%s", status, code ? code : "with no S3 error code",
	             is_retryable || (code && status / 100 != 3)
	                     ? ""
	                     : "; check --endpoint-url and --region");
	return is_retryable ? ZF_VERDICT_RETRY : ZF_VERDICT_FAIL;
}

static bool s3_list(void *service, ZfStore *store, const char *folder, ZfListing *listing,
                    GError **error)
{
	return zf_listing_fetch(&zf_s3_listing, store, ((S3 *)service)->prefix, folder, listing,
	                        error);
}

static void s3_free(void *service)
{
	S3 *s3 = service;

	g_clear_pointer(&s3->credentials, zf_credential_cache_free);
	zf_address_clear(&s3->endpoint);
	g_free(s3->bucket);
	g_free(s3->prefix);
	g_free(s3);
}

static bool configure(S3 *s3, const char *endpoint, ZfFindCredentials *find, ZfIo *io,
                      GError **error)
{
	if (!zf_consists_of(s3->bucket, LABEL_CHARACTERS G_CSET_A_2_Z "._:"))
		return zf_fail(error, USAGE,
		               "the bucket's name has characters that S3 does not allow");
	if (!is_region(s3->region))
		return zf_fail(error, USAGE, "'%s' is not a region such as us-west-2", s3->region);
	if (endpoint && !zf_endpoint_parse(endpoint, &s3->endpoint, error))
		return false;
	s3->credentials = zf_credential_cache_new(find, s3->options, io->renewers, error);
	if (s3->credentials && s3->options->requester_pays && is_anonymous(s3))
		return zf_fail(error, FAILED, "--requester-pays needs signed requests: %s",
		               cure_for_denial(s3));
	return s3->credentials != NULL;
}

/* `model` gives the region, and the ways to sign. */
static ZfStore *open_bucket(const ZfStore *base, const ZfAddress *address, const S3 *model,
                            const char *endpoint, ZfFindCredentials *find, GError **error)
{
	static const ZfServiceKind kind = { { s3_prepare, s3_classify }, s3_list, s3_free };
	S3 *s3 = g_memdup2(model, sizeof *model);
	ZfStore store = *base;

	s3->options = base->options;
	s3->bucket = g_strdup(address->authority);
	s3->prefix = zf_address_prefix(address);
	if (!configure(s3, endpoint, find, base->io, error)) {
		s3_free(s3);
		return NULL;
	}
	if (is_anonymous(s3) && !s3->options->no_sign_request)
		store.remark = "no credentials were found, so requests are anonymous";
	ZfStore *opened = zf_remote_open(&store, &kind, s3, error);

	if (opened)
		opened->identity = g_strdup(s3->endpoint.name);
	return opened;
}

ZfStore *zf_s3_open(const ZfStore *base, const ZfAddress *address, GError **error)
{
	g_autofree char *name = zf_aws_profile_name(base->options);
	g_autoptr(GHashTable) profile = zf_aws_profile_load(name, error);

	if (!profile)
		return NULL;

	g_autofree char *endpoint = ZF_FIRST_OF(
	        base->options->endpoint_url, g_getenv("AWS_ENDPOINT_URL_S3"),
	        g_getenv("AWS_ENDPOINT_URL"), g_hash_table_lookup(profile, "endpoint_url"));
	g_autofree char *region = zf_aws_region(base->options, profile);
	S3 model = { .region = g_intern_string(region),
		     .ways_to_sign = "no credentials were found; set AWS_ACCESS_KEY_ID and "
		                     "AWS_SECRET_ACCESS_KEY, or use --profile" };

	return open_bucket(base, address, &model, endpoint, zf_aws_find_credentials, error);
}

ZfStore *zf_gcs_open(const ZfStore *base, const ZfAddress *address, GError **error)
{
	g_autofree char *endpoint =
	        ZF_FIRST_OF(base->options->endpoint_url, "https://storage.googleapis.com");
	g_autofree char *region = ZF_FIRST_OF(base->options->region, "auto");
	S3 model = { .region = g_intern_string(region),
		     .ways_to_sign = "no credentials were found; use --token-command, or set "
		                     "GS_ACCESS_KEY_ID and GS_SECRET_ACCESS_KEY" };

	return open_bucket(base, address, &model, endpoint, zf_google_find_credentials, error);
}
