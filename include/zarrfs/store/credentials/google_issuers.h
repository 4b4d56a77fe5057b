/* Google's application default credentials. Both calls block, and return NULL with no error where
 * there are none. */
#pragma once

#include "zarrfs/store/credentials/credentials.h"

/* Of GOOGLE_APPLICATION_CREDENTIALS, or else of "gcloud auth application-default login". */
ZfCredentials *zf_google_token_from_file(GError **error);

ZfCredentials *zf_google_token_from_instance(GError **error);
