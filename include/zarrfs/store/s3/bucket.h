/* For the files of this folder: a bucket that speaks S3, at Amazon, Google or elsewhere. */
#pragma once

#include "zarrfs/store/remote.h"

typedef struct {
	ZfTask region_lookup; /* first, for its callback */
	const ZfStoreOptions *options;
	ZfWorkers *workers;
	char *name, *prefix;
	ZfAddress endpoint; /* all NULL for Amazon's own */
	ZfAddressingStyle style;
	bool is_google, is_dual_stack, is_fips;
	const char *ca_file; /* as in net/trust.h */
	ZfCredentialCache *credentials;

	/* These are corrected from the service's answers. Times are monotonic. */
	_Atomic(const char *) region; /* interned */
	_Atomic gint64 corrected_at;  /* of the region */
	_Atomic gint64 looked_up_at;  /* when the lookup of the region ended, or 0 */
	atomic_bool is_looked_up;     /* or is being so */
	_Atomic int64_t clock_error;  /* seconds */
} ZfBucket;

bool zf_bucket_is_anonymous(const ZfBucket *bucket);

/* The two calls of a ZfDialect. */
void zf_bucket_prepare(void *service, const ZfFetch *fetch, ZfRequest *request);
ZfVerdict zf_bucket_classify(void *service, const ZfResponse *response, GError **error);

/* The URL of the bucket itself. */
char *zf_bucket_url(const ZfBucket *bucket);

const char *zf_bucket_cure_for_denial(const ZfBucket *bucket);

bool zf_is_region(const char *text);
