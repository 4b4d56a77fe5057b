/* One of the stores of a generation, as it was at that moment. */
#pragma once

#include "zarrfs/base/parallel.h"
#include "zarrfs/dataset/spec.h"
#include "zarrfs/engine/engine.h"
#include "zarrfs/select/coordinate_cache.h"

typedef struct {
	/* As in ZfMatchedAddress. */
	char *address, *label;
	bool is_file;
	ZfNamedDate date;

	/* That address, or a set of GRIB files; and the name of their labels. */
	GPtrArray *files;
	const char *stack;

	ZfOrigin *origin; /* counted, and shared with later generations; NULL until opened */
	ZfContainer container;
	ZfDataset *dataset;
	ZfReferences *dates; /* of the array that dating.h has given it, or NULL */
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

/* `earlier` is the same store in the generation before. It and the charge may be NULL. */
ZfStoreState *zf_store_state_new(const ZfMatchedAddress *matched, const ZfStoreState *earlier,
                                 ZfCharge *charge);

/* These block, and take a ZfStoreSetup. The engine may know its arrays even if reading fails. */
ZfEachCall zf_store_state_open, zf_store_state_read;

/* Adds those that the engine may know. The dataset may be NULL. */
void zf_add_known_arrays(GPtrArray *arrays, const ZfDataset *dataset);

/*
 * Lets go of all that reading these stored arrays does not need, as far as its container can.
 * False, and nothing is lost, if chunks of the others are still being loaded.
 */
bool zf_store_state_keep_only(ZfStoreState *state, const GPtrArray *arrays, ZfEngine *engine);

/* About the memory that it takes. */
size_t zf_store_state_footprint(const ZfStoreState *state);

void zf_store_state_free(void *data);
