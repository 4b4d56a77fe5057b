/* The AWS profile files. */
#pragma once

#include "zarrfs/store/store.h"

/* The settings of one profile from both files, by their names in lower case. */
GHashTable *zf_aws_profile_load(const char *name, GError **error);

/* These return copies of what the options, the environment and the profile say, in that order. */
char *zf_aws_profile_name(const ZfStoreOptions *options);
char *zf_aws_region(const ZfStoreOptions *options, GHashTable *profile);
