/* Finds AWS credentials, in the order that Amazon's own tools look for them. */
#pragma once

#include "zarrfs/store/keys.h"

/* The context is a ZfStoreOptions. */
ZfFindKeys zf_aws_find_keys;
