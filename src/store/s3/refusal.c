/* What a bucket's refusals mean, and their cures. */
#include "zarrfs/store/s3/bucket.h"

#include <curl/curl.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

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
	g_autofree char *last_error = NULL;
	bool is_worth_a_retry =
	        zf_credential_cache_retry(bucket->credentials, response->asked_at, &last_error);

	zf_set_error(
	        error, FAILED, "HTTP %ld: the token has expired; %s", response->status,
	        last_error ? last_error
	        : credentials->is_fixed
	                ? "renew it and mount again, or use a profile, which is read again"
	                : "its source gives no newer one, so log in again or update the profile's keys");
	return is_worth_a_retry ? ZF_VERDICT_RETRY : ZF_VERDICT_FAIL;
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
		zf_credential_cache_renew(
		        bucket->credentials); /* rotated keys may serve next time */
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
	bool is_retryable = is_elsewhere ? zf_bucket_correct_region(bucket, response)
	                                 : zf_status_is_retryable(status);

	zf_set_error(
	        error, FAILED, "HTTP %ld %s%s%s%s", status, code ? code : "with no S3 error code",
	        is_elsewhere ? " for the region " : "", is_elsewhere ? bucket->region : "",
	        is_retryable || (code && !is_elsewhere) ? ""
	                                                : "; check --endpoint-url and --region");
	return is_retryable ? ZF_VERDICT_RETRY : ZF_VERDICT_FAIL;
}
