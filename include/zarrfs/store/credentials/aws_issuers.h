/* The services and commands that hand out temporary AWS credentials. Every call blocks. */
#pragma once

#include "zarrfs/store/credentials/credentials.h"

typedef struct {
	const char *endpoint, *region; /* of the token service; the endpoint may be NULL */
	const char *arn;
	const char *session_name, *external_id, *duration; /* each may be NULL */
	const char *ca_file;                               /* as in net/trust.h */
} ZfAwsRole;

ZfCredentials *zf_credentials_from_process(const char *command, const char *origin, GError **error);
ZfCredentials *zf_credentials_from_role(const ZfAwsRole *role, const ZfCredentials *caller,
                                        GError **error);
ZfCredentials *zf_credentials_from_web_identity(const ZfAwsRole *role, const char *token_file,
                                                GError **error);

/* These return NULL with no error where there is no such service, or it has no role to give. */
ZfCredentials *zf_credentials_from_container(GError **error);
ZfCredentials *zf_credentials_from_instance(GError **error);
