/* Whether the stores put a variable in the same place on the Earth, however each says so. */
#pragma once

#include "zarrfs/join/input.h"

typedef struct ZfJoinedGrids ZfJoinedGrids;

/*
 * Compares the inputs of each of the `variables`, while their stores are still whole. The tiles of
 * a mosaic differ in their transforms.
 */
ZfJoinedGrids *zf_joined_grids_compare(const ZfJoiner *joiner, const GPtrArray *variables,
                                       GError **error);
void zf_joined_grids_free(ZfJoinedGrids *grids);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfJoinedGrids, zf_joined_grids_free)

/*
 * Blocks. Fails if the finished dataset places a variable elsewhere than its stores do, as it would
 * by the group, the grid mapping or the axes of another variable's store.
 */
bool zf_joined_grids_check(ZfJoinedGrids *grids, GError **error);

/* Fails if a later store lacks georeferencing that the first has: for when it is too late to warn.
 */
bool zf_joined_grids_check_placed(const ZfJoinedGrids *grids, GError **error);
