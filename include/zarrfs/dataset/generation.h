/* A dataset's stores as they were at one moment. Immutable once the mount has described it. */
#pragma once

#include "zarrfs/dataset/sources.h"
#include "zarrfs/dataset/subset.h"

/* Starts as zeros. */
typedef struct {
	ZfSources sources;
	ZfDataset *stored; /* the one store's, or their join */
	bool is_joined;
	ZfWholeDataset whole;
	ZfCoordinateCache *coordinates; /* the mount's */
	ZfCharge charge;                /* that holds its metadata */
	uint64_t size;                  /* of the values that the mount shows */
	char *notes;                    /* what was omitted, renamed or converted, a line each */
} ZfGeneration;

/*
 * Blocks. `stores` is a list of ZfMatchedAddress; those that the generation before has too stay
 * open. The engine may know its arrays even after a failure.
 */
bool zf_generation_read(ZfGeneration *generation, GPtrArray *stores, const ZfGeneration *before,
                        const ZfStoreSetup *setup, GError **error);

/* The dimensions that options name must be in the store, or in what the mount shows of it. */
bool zf_generation_check_options(const ZfGeneration *generation, const ZfSubset *subset,
                                 GError **error);

/* Keeps the notes on what the mount shows of it, and logs its warnings, each after the prefix. */
void zf_generation_describe(ZfGeneration *generation, const ZfSubset *subset, ZfLog *log,
                            const char *prefix);

/* Makes the engine forget the generation. False while chunks of it are still being loaded. */
bool zf_generation_withdraw(ZfGeneration *generation, ZfEngine *engine);

/* Only after it has been withdrawn, or the engine freed. */
void zf_generation_free(ZfGeneration *generation);
