/*
 * Gives a time axis to stores that keep their time in another way: as a scalar, as characters, or
 * only in their names. That is for files, and for any store that a pattern has dated.
 */
#pragma once

#include "zarrfs/dataset/store_state.h"

/* Blocks. For the ZfStoreStates of a join. Those of one and the same time need no axis. */
bool zf_date_stores(GPtrArray *states, const ZfStoreSetup *setup, GError **error);

/* Blocks. For one that is joined with others of other times. */
bool zf_date_store(ZfStoreState *state, const ZfStoreSetup *setup, GError **error);
