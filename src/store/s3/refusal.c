/* What a bucket's refusals mean, and their cures: another region, time or token. */
#include "zarrfs/store/s3/bucket.h"

#include <curl/curl.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/xml.h"
#include "zarrfs/net/blocking_request.h"

#define LONGEST_LABEL 63
#define REGION_HEADER "x-amz-bucket-region"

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
	{ "UserProjectMissing", ZF_VERDICT_FAIL,
	  "the reader pays for this bucket; name your project with --billing-project" },
	{ "UserProjectInvalid", ZF_VERDICT_FAIL, "check --billing-project" },
	{ "UserProjectAccessDenied", ZF_VERDICT_FAIL,
	  "these credentials may not bill the project of --billing-project" },
	{ "PathStyleRequestNotAllowed", ZF_VERDICT_FAIL,
	  "set \"addressing_style = virtual\" under \"s3 =\" in the AWS profile" },
	{ "SecondLevelDomainForbidden", ZF_VERDICT_FAIL,
	  "set \"addressing_style = virtual\" under \"s3 =\" in the AWS profile" },
};

/* Anonymous credentials last as long as their bucket, and so does the text that they hold. */
const char *zf_bucket_cure_for_denial(const ZfBucket *bucket)
{
	g_autoptr(ZfCredentials) credentials = zf_credential_cache_get(bucket->credentials);

	if (bucket->options->is_strangers)
		return "the bucket is not public; to send it your credentials, name it in --allow-references";
	if (bucket->options->no_sign_request)
		return "the bucket is not public; leave out --no-sign-request";
	if (credentials->why_none)
		return credentials->why_none;
	if (!zf_bucket_is_anonymous(bucket))
		return bucket->is_google
		               ? "check the path and these credentials' rights; a public bucket needs only --no-sign-request"
		               : "check the path and these credentials' rights; some buckets need --requester-pays";
	return bucket->is_google
	               ? "no credentials were found; run \"gcloud auth application-default login\", or use --token-command"
	               : "no credentials were found; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use --profile";
}

bool zf_is_region(const char *text)
{
	return strlen(text) <= LONGEST_LABEL &&
	       zf_consists_of(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_");
}

/* The time is set first, so that whoever sees the new region sees that it is new. */
static void set_region(ZfBucket *bucket, const char *region)
{
	if (!region || !zf_is_region(region) || zf_is(bucket->region, region))
		return;
	bucket->corrected_at = G_MAXINT64;
	bucket->region = g_intern_string(region);
	bucket->corrected_at = g_get_monotonic_time();
}

/* HeadBucket names the region even where it refuses, so it needs no signature. */
static void look_up(ZfTask *task)
{
	ZfBucket *bucket = (ZfBucket *)task;
	g_autofree char *url = zf_bucket_url(bucket);
	const ZfBlockingRequest request = { .method = "HEAD",
		                            .url = url,
		                            .ca_file = bucket->ca_file };
	g_auto(ZfResponse) head = zf_blocking_request(&request, NULL);

	set_region(bucket, head.status ? zf_response_header(&head, REGION_HEADER) : NULL);
	bucket->looked_up_at = g_get_monotonic_time();
}

/* For an answer that says that the bucket is elsewhere. Whether asking again may now succeed. */
static bool correct_region(ZfBucket *bucket, const ZfResponse *response)
{
	g_autofree char *in_body = zf_xml_find(response->body, "Error/Region");
	g_autofree char *named = ZF_FIRST_OF(zf_response_header(response, REGION_HEADER), in_body);

	set_region(bucket, named);
	if (!named && !atomic_exchange(&bucket->is_looked_up, true)) {
		bucket->region_lookup.run = look_up;
		zf_workers_schedule(bucket->workers, &bucket->region_lookup,
		                    g_get_monotonic_time());
	}
	return (!named && !bucket->looked_up_at) || response->asked_at <= bucket->corrected_at;
}

static void correct_clock(ZfBucket *bucket, const ZfResponse *response)
{
	const char *date = zf_response_header(response, "date");
	time_t theirs = date ? curl_getdate(date, NULL) : -1;

	if (theirs > 0 && theirs < UINT32_MAX)
		bucket->clock_error = theirs - g_get_real_time() / G_USEC_PER_SEC;
}

static ZfVerdict classify_expiry(const ZfBucket *bucket, const ZfResponse *response, GError **error)
{
	g_autoptr(ZfCredentials) credentials = zf_credential_cache_get(bucket->credentials);
	ZfVerdict verdict = zf_credential_cache_retry(
	        bucket->credentials, response->asked_at,
	        credentials->is_fixed
	                ? "renew it and mount again, or use a profile, which is read again"
	                : "its source gives no newer one, so log in again or update the profile's keys",
	        error);

	g_prefix_error(error, "HTTP %ld: the token has expired; ", response->status);
	return verdict;
}

static bool is_misdirected(long status, const char *code)
{
	return status / 100 == 3 || zf_is(code, "AuthorizationHeaderMalformed") ||
	       zf_is(code, "IllegalLocationConstraintException");
}

/* The service's own message may quote a token or a signature, so only its code is passed on. */
ZfVerdict zf_bucket_classify(void *service, const ZfResponse *response, GError **error)
{
	ZfBucket *bucket = service;
	long status = response->status;
	g_autofree char *code = zf_response_code(response);

	/* Any other 404 is a missing bucket or a gateway's page, and says nothing of the key. */
	if (status == 404 && zf_is(code, "NoSuchKey"))
		return ZF_VERDICT_ABSENT;
	if ((status == 403 && zf_is(code, "AccessDenied")) ||
	    (status == 401 && zf_bucket_is_anonymous(bucket))) {
		g_set_error(error, ZF_ERROR, status == 403 ? ZF_ERROR_FORBIDDEN : ZF_ERROR_FAILED,
		            "HTTP %ld AccessDenied: %s", status, zf_bucket_cure_for_denial(bucket));
		return ZF_VERDICT_FAIL;
	}
	if (zf_is(code, "ExpiredToken") || zf_is(code, "TokenRefreshRequired"))
		return classify_expiry(bucket, response, error);
	if (status == 401)
		return zf_classify_refused_credentials(
		        bucket->credentials, response,
		        "check the keys or the token; a public bucket needs only --no-sign-request",
		        error);
	if (zf_is(code, "InvalidAccessKeyId") || zf_is(code, "InvalidToken"))
		zf_credential_cache_renew(bucket->credentials); /* they may have been rotated */
	if (zf_is(code, "RequestTimeTooSkewed"))
		correct_clock(bucket, response);
	for (size_t i = 0; i < G_N_ELEMENTS(known_errors); i++) {
		if (zf_is(code, known_errors[i].code)) {
			zf_set_error(error, FAILED, "HTTP %ld %s: %s", status, code,
			             known_errors[i].cure);
			return known_errors[i].verdict;
		}
	}

	bool is_elsewhere = is_misdirected(status, code);
	bool is_retryable =
	        is_elsewhere ? correct_region(bucket, response) : zf_status_is_retryable(status);

	zf_set_error(
	        error, FAILED, "HTTP %ld %s%s%s%s", status, code ? code : "with no S3 error code",
	        is_elsewhere ? " for the region " : "", is_elsewhere ? bucket->region : "",
	        is_retryable || (code && !is_elsewhere) ? ""
	                                                : "; check --endpoint-url and --region");
	return is_retryable ? ZF_VERDICT_RETRY : ZF_VERDICT_FAIL;
}
