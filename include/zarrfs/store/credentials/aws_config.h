/* The AWS profile files. */
#pragma once

#include "zarrfs/store/store.h"

/* The settings of one profile from both files, by their names in lower case. A nested one is
 * "s3.addressing_style", and one of its `services` section "services.s3.endpoint_url". */
GHashTable *zf_aws_profile_load(const char *name, GError **error);

/* These return copies of what the options, the environment and the profile say, in that order. */
char *zf_aws_profile_name(const ZfStoreOptions *options);
char *zf_aws_region(const ZfStoreOptions *options, GHashTable *profile);

/* Of "s3" or "sts", as the environment or the profile sets it; or NULL. */
char *zf_aws_endpoint(const char *service, GHashTable *profile);

/* Whether a setting such as "use_fips_endpoint" is true: for S3, in the environment, or for all. */
bool zf_aws_is_set(const char *name, GHashTable *profile);

/* The profile's own, as net/trust.h takes it. */
const char *zf_aws_ca_file(GHashTable *profile);
