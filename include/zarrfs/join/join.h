/* Several stores as one dataset. docs/many-stores.md gives the rules. */
#pragma once

#include "zarrfs/join/input.h"

/*
 * Blocks, for the values that it compares. Fills the empty dataset, and puts the ZfJoinedStores in
 * their order. Arrays that need no joining move from their datasets to that one, even if it then
 * fails. Those must outlive it, as must the options' texts.
 */
bool zf_join(ZfDataset *joined, GPtrArray *stores, const ZfJoinOptions *options,
             const ZfValues *values, GError **error);

/* Fails if a join has converted one of the arrays, which then cannot be shown as it is stored. */
bool zf_check_untranslated(const ZfDataset *dataset, GError **error);
