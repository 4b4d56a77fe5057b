/* Opens a store in a bucket, as the options, the environment and the profile say. */
#include "zarrfs/store/s3/bucket.h"

#include "zarrfs/base/error.h"
#include "zarrfs/store/credentials/aws_config.h"

static void free_bucket(void *service)
{
	ZfBucket *bucket = service;

	zf_workers_cancel(bucket->workers, &bucket->region_lookup);
	g_clear_pointer(&bucket->credentials, zf_credential_cache_free);
	zf_address_clear(&bucket->endpoint);
	g_free(bucket->name);
	g_free(bucket->prefix);
	g_free(bucket);
}

static bool check_names(const ZfBucket *bucket, const char *endpoint, GError **error)
{
	if (!zf_consists_of(bucket->name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-._:"))
		return zf_fail(error, USAGE,
		               "the bucket's name has characters that S3 does not allow");
	if (g_str_has_suffix(bucket->name, "--x-s3") &&
	    (!endpoint || strstr(endpoint, ".amazonaws.")))
		return zf_fail(
		        error, UNSUPPORTED,
		        "this is a directory bucket of S3 Express, which zarrfs cannot read; copy the store to a general purpose bucket");
	return zf_is_region(bucket->region) ||
	       zf_fail(error, USAGE, "the region is no name such as us-west-2");
}

static bool configure(ZfBucket *bucket, const char *endpoint, GError **error)
{
	const ZfStoreOptions *options = bucket->options;
	const char *paying = bucket->is_google && options->billing_project ? "--billing-project"
	                     : options->requester_pays                     ? "--requester-pays"
	                                                                   : NULL;

	if (!check_names(bucket, endpoint, error) ||
	    (endpoint && !zf_endpoint_parse(endpoint, &bucket->endpoint, error)))
		return false;
	bucket->credentials = zf_credential_cache_new(bucket->is_google ? zf_google_find_credentials
	                                                                : zf_aws_find_credentials,
	                                              options, bucket->workers, error);
	if (bucket->credentials && paying && zf_bucket_is_anonymous(bucket))
		return zf_fail(error, FAILED, "%s needs signed requests: %s", paying,
		               zf_bucket_cure_for_denial(bucket));
	return bucket->credentials != NULL;
}

static const char *remark_on(const ZfBucket *bucket)
{
	g_autoptr(ZfCredentials) credentials = zf_credential_cache_get(bucket->credentials);
	g_autofree char *remark =
	        credentials->why_none
	                ? g_strconcat("requests are anonymous, since ", credentials->why_none, NULL)
	                : g_strdup("no credentials were found, so requests are anonymous");

	return zf_bucket_is_anonymous(bucket) && !bucket->options->no_sign_request
	               ? g_intern_string(remark)
	               : NULL;
}

/* `model` has the settings that differ between the clouds. */
static ZfStore *open_bucket(ZfStore *base, const ZfBucket *model, const char *endpoint,
                            GError **error)
{
	static const ZfServiceKind kind = { .dialect = { .prepare = zf_bucket_prepare,
		                                         .classify = zf_bucket_classify },
		                            .listing = &zf_s3_listing,
		                            .free = free_bucket };
	ZfBucket *bucket = g_memdup2(model, sizeof *model);

	bucket->options = base->options;
	bucket->workers = base->io->renewers;
	bucket->name = g_strdup(base->address.authority);
	bucket->prefix = zf_address_prefix(&base->address);
	if (!configure(bucket, endpoint, error)) {
		free_bucket(bucket);
		return NULL;
	}
	base->remark = remark_on(bucket);

	const char *host = endpoint ? bucket->endpoint.authority : bucket->name;

	return zf_remote_open(base, host, bucket->endpoint.name, &kind, bucket, error);
}

ZfStore *zf_s3_open(ZfStore *base, GError **error)
{
	g_autofree char *name = zf_aws_profile_name(base->options);
	g_autoptr(GHashTable) profile = zf_aws_profile_load(name, error);

	if (!profile)
		return NULL;

	g_autofree char *configured = zf_aws_endpoint("s3", profile),
	                *endpoint = ZF_FIRST_OF(zf_endpoint_for(base->options, "s3"), configured);
	g_autofree char *region = zf_aws_region(base->options, profile);
	const char *style = g_hash_table_lookup(profile, "s3.addressing_style");
	ZfBucket model = { .region = g_intern_string(region),
		           .style = base->options->style      ? base->options->style
		                    : zf_is(style, "virtual") ? ZF_STYLE_VIRTUAL
		                    : zf_is(style, "path")    ? ZF_STYLE_PATH
		                                              : ZF_STYLE_AUTO,
		           .is_dual_stack = zf_aws_is_set("use_dualstack_endpoint", profile),
		           .is_fips = zf_aws_is_set("use_fips_endpoint", profile),
		           .ca_file = zf_aws_ca_file(profile) };

	return open_bucket(base, &model, endpoint, error);
}

ZfStore *zf_gcs_open(ZfStore *base, GError **error)
{
	g_autofree char *endpoint =
	        ZF_FIRST_OF(zf_endpoint_for(base->options, "gs"), "https://storage.googleapis.com");
	g_autofree char *region = ZF_FIRST_OF(base->options->region, "auto");

	return open_bucket(base,
	                   &(ZfBucket){ .region = g_intern_string(region), .is_google = true },
	                   endpoint, error);
}
