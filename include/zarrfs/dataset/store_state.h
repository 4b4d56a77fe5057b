/* One of the stores of a generation, as it was at that moment. */
#pragma once

#include "zarrfs/base/parallel.h"
#include "zarrfs/dataset/spec.h"
#include "zarrfs/engine/engine.h"
#include "zarrfs/select/coordinate_cache.h"

typedef struct {
	char *address, *label; /* as in ZfMatchedAddress */
	ZfOrigin *origin;      /* counted, and shared with later generations; NULL until opened */
	ZfContainer container;
	ZfDataset *dataset;
} ZfStoreState;

typedef struct {
	const ZfDatasetSpec *spec;
	ZfEngine *engine;
	ZfAccount *account;
	ZfCoordinateCache *coordinates;
	const ZfValues *values; /* of whoever has it opened */
	ZfDatasetStats *stats;
	bool is_one_of_many; /* in its dataset */
	bool shares_root;    /* with other stores of the spec: see store/roots.h */
} ZfStoreSetup;

/* `earlier` is the same store in the generation before, or NULL. */
ZfStoreState *zf_store_state_new(const ZfMatchedAddress *matched, const ZfStoreState *earlier,
                                 ZfCharge *charge);

/* These block, and take a ZfStoreSetup. The engine may know its arrays even if reading fails. */
ZfEachCall zf_store_state_open, zf_store_state_read;

void zf_store_state_free(void *data);
