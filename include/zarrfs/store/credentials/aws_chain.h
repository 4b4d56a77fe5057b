/* Finds AWS credentials, in the order that Amazon's own tools look for them. */
#pragma once

#include "zarrfs/store/credentials/credentials.h"

/* The context is a ZfStoreOptions. */
ZfFindCredentials zf_aws_find_credentials;
