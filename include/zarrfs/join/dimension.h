/* The dimension along which stores are joined: the one whose coordinate differs, or a new one. */
#pragma once

#include "zarrfs/join/layout.h"

typedef struct ZfJoinedDimension ZfJoinedDimension;

/*
 * Blocks. `variables` has the list of inputs of each. Sets each store's `place` and the joiner's
 * `is_mosaic`, and gives a stack its labels.
 */
ZfJoinedDimension *zf_joined_dimension_find(ZfJoiner *joiner, const GPtrArray *variables,
                                            GError **error);
void zf_joined_dimension_free(ZfJoinedDimension *dimension);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfJoinedDimension, zf_joined_dimension_free)

bool zf_joined_dimension_place(const ZfJoinedDimension *dimension, const GPtrArray *inputs,
                               ZfJoinLayout *layout, GError **error);
