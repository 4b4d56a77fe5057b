/* Keys, region and endpoint, from the options, the environment and the AWS profile files. */
#pragma once

#include "zarrfs/store/store.h"

typedef struct {
	char *access_key, *secret_key; /* NULL: anonymous */
	char *session_token;           /* or NULL */
} ZfAwsKeys;

typedef struct {
	ZfAwsKeys keys;
	char *region;
	char *endpoint; /* NULL for Amazon's own */
} ZfAwsConfig;

bool zf_aws_config_load(const ZfStoreOptions *options, ZfAwsConfig *config, GError **error);
void zf_aws_config_clear(ZfAwsConfig *config);
