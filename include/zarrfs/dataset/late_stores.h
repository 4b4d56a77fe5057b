/* The stores of a join that are opened when they are first read. Any thread may call in. */
#pragma once

#include "zarrfs/array/late.h"
#include "zarrfs/dataset/store_state.h"

typedef struct ZfLateStores ZfLateStores;

/* `stores` is a list of ZfMatchedAddress, which it borrows, as it does what the setup points to. */
ZfLateStores *zf_late_stores_new(const GPtrArray *stores, const ZfStoreSetup *setup);

/* So that its header is not downloaded again. Borrows the state. */
void zf_late_stores_add_sampled(ZfLateStores *late, ZfStoreState *state);

/* As zf_extend_join(). `order` has the ZfJoinedStores that are `sampled`. */
bool zf_late_stores_extend(ZfLateStores *late, ZfDataset *dataset, const GArray *sampled,
                           const GPtrArray *order, const ZfJoinOptions *options, GError **error);

/* Opens no more. Adds the arrays of those that are open, unless some are being opened: false. */
bool zf_late_stores_close(ZfLateStores *late, GPtrArray *arrays);

/* After the dataset, and once the engine has forgotten those arrays. */
void zf_late_stores_free(ZfLateStores *late);
