/* A CDF-2 or CDF-5 file: a header, then each variable whole, big-endian and row-major. */
#pragma once

#include "zarrfs/view/classic/schema.h"

/* A small read should be one run, and a map one tile. */
#define ZF_LEAST_CLASSIC_TILE (64 * ZF_KIB)

/* The view borrows the model's arrays, and nothing of the schema. */
ZfView *zf_classic_new(const ZfSchema *schema, bool has_holes, GError **error);
