/* The services and commands that hand out temporary AWS credentials. Every call blocks. */
#pragma once

#include "zarrfs/store/credentials/credentials.h"

ZfCredentials *zf_credentials_from_process(const char *command, const char *origin, GError **error);

/* For a `caller` or, if that is NULL, for the token of a web identity. */
ZfCredentials *zf_credentials_from_role(const char *arn, const char *region, GHashTable *profile,
                                        const ZfCredentials *caller, const char *identity,
                                        GError **error);

/* These return NULL with no error where there is no such service, or it has no role to give. */
ZfCredentials *zf_credentials_from_container(GError **error);
ZfCredentials *zf_credentials_from_instance(GError **error);
