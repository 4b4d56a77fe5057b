/* The dimension along which stores are joined: the one whose coordinate differs, or a new one. */
#pragma once

#include "zarrfs/join/layout.h"

typedef struct ZfJoinedDimension ZfJoinedDimension;

/*
 * Blocks. `variables` has the list of inputs of each. Sets each store's `place`, and gives a stack
 * its labels.
 */
ZfJoinedDimension *zf_joined_dimension_find(const ZfJoiner *joiner, const GPtrArray *variables,
                                            GError **error);
void zf_joined_dimension_free(ZfJoinedDimension *dimension);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfJoinedDimension, zf_joined_dimension_free)

/* Whether the stores are tiles of one map. */
bool zf_joined_dimension_is_horizontal(const ZfJoinedDimension *dimension);

/* Whether an axis of one step only dates its store, as a `reference_time` beside `time` does. */
bool zf_joined_dimension_absorbs(const ZfJoinedDimension *dimension, const ZfArray *axis);

bool zf_joined_dimension_place(const ZfJoinedDimension *dimension, const GPtrArray *inputs,
                               ZfJoinLayout *layout, GError **error);
