/* The store as it was at one moment, and the views of that. Any thread may call in. */
#pragma once

#include "zarrfs/tree/source.h"
#include "zarrfs/view/zarr/pins.h"

#define ZF_OFFER_COUNT 7

typedef struct {
	bool no_consolidated;
	ZfViewOptions view;
	ZfEngineOptions engine;
} ZfTreeOptions;

typedef struct {
	ZfEngine *engine;
	ZfPins *pins;
	const ZfViewOptions *options;
	ZfSource source;
	struct {
		GMutex building;
		_Atomic(ZfView *) view;
	} slots[ZF_OFFER_COUNT];
	_Atomic uint64_t references; /* for the tree to count */
} ZfGeneration;

/* The views that a mount offers, by slot. */
const char *zf_offer_name(size_t slot);
bool zf_offer_is_folder(size_t slot);

/* Blocks. It returns a generation even with an error, since the engine may know its arrays. */
ZfGeneration *zf_generation_open(const ZfServices *services, ZfEngine *engine, ZfPins *pins,
                                 const ZfTreeOptions *options, GError **error);

/* Blocks until the view is in its slot. A failure is not kept: the next call tries again. */
bool zf_generation_build(ZfGeneration *generation, size_t slot, GError **error);

/* Makes the engine forget the generation. False while chunks of it are still being loaded. */
bool zf_generation_withdraw(ZfGeneration *generation);

/* Only after it has been withdrawn, or the engine freed. */
void zf_generation_free(ZfGeneration *generation);
