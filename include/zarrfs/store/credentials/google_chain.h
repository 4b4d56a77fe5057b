/* Finds credentials for Google Cloud Storage: a profile, a command's token, HMAC keys, or Google's
 * own. */
#pragma once

#include "zarrfs/store/credentials/credentials.h"

/* The context is a ZfStoreOptions. */
ZfFindCredentials zf_google_find_credentials;
