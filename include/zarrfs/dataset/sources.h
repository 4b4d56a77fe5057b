/* The stores of a generation, and the joins that make one dataset of them. */
#pragma once

#include "zarrfs/dataset/store_state.h"

/* Starts as zeros. */
typedef struct {
	GPtrArray *matched; /* of ZfMatchedAddress: all the stores */
	GPtrArray *states;  /* of those that were opened at once */
	GPtrArray *joins;   /* the datasets that were made of those, or of each other */
	GPtrArray *late;    /* of ZfLateStores */
	GPtrArray *lists;   /* that those borrow */
} ZfSources;

/*
 * Blocks, and returns the dataset, which is the one store's or a join. Stores that `before`, which
 * may be NULL, has too stay open. The engine may know the arrays even after a failure.
 */
ZfDataset *zf_sources_read(ZfSources *sources, GPtrArray *matched, const ZfSources *before,
                           const ZfStoreSetup *setup, ZfCharge *charge, GError **error);

/* Makes the engine forget them. False while stores are being opened, or chunks loaded. */
bool zf_sources_withdraw(ZfSources *sources, ZfEngine *engine);

/* Only after that, or once the engine has been freed. */
void zf_sources_clear(ZfSources *sources);
