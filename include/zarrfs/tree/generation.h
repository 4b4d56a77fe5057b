/* The store as it was at one moment. Immutable once the mount has described it. */
#pragma once

#include "zarrfs/container/container.h"
#include "zarrfs/select/coordinate_cache.h"
#include "zarrfs/tree/source.h"

/* Starts as zeros. */
typedef struct {
	ZfContainer container;
	ZfDataset *stored;
	ZfFindings findings;
	ZfCoordinateCache *coordinates;
	uint64_t size; /* of the values that the mount shows */
	char *notes;   /* what was omitted, renamed or converted, a line each */
} ZfGeneration;

/* Blocks. The engine may know its arrays even after a failure. */
bool zf_generation_read(ZfGeneration *generation, ZfOrigin *origin, ZfEngine *engine,
                        GError **error);

/* The dimensions that options name must be in the store, or in what the mount shows of it. */
bool zf_generation_check_options(const ZfGeneration *generation, const ZfSource *source,
                                 GError **error);

/* Keeps the notes on what the mount shows of it, and logs what the user should be warned of. */
void zf_generation_describe(ZfGeneration *generation, const ZfSource *source, ZfLog *log);

/* Makes the engine forget the generation. False while chunks of it are still being loaded. */
bool zf_generation_withdraw(ZfGeneration *generation, ZfEngine *engine);

/* Only after it has been withdrawn, or the engine freed. */
void zf_generation_free(ZfGeneration *generation);
