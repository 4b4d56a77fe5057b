/* Finds credentials for Google Cloud Storage: a profile, a command's token, or HMAC keys. */
#pragma once

#include "zarrfs/store/keys.h"

/* The context is a ZfStoreOptions. */
ZfFindKeys zf_google_find_keys;
