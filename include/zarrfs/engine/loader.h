/*
 * Brings source chunks into the cache, each once however many readers want it.
 *
 * Wants and prefetches only queue, between zf_loader_plug() and zf_loader_unplug(), which sends the
 * requests. So neighbours in a shard can share one. Any thread may call in, and no call blocks.
 */
#pragma once

#include "zarrfs/cache/cache.h"
#include "zarrfs/engine/goal.h"
#include "zarrfs/engine/services.h"
#include "zarrfs/zarr/array.h"

typedef struct ZfWaiter {
	/*
	 * Runs on a decoding thread with no lock held. Exactly one of
	 * the two is set, and borrowed.
	 */
	void (*deliver)(struct ZfWaiter *waiter, ZfBlock *block, const GError *error);
	uid_t user;
	ZfGoal goal; /* not ZF_FETCH */
	ZfSpan span; /* all that it will read of the block, under ZF_DECODE_ONCE */
	struct ZfWaiter *next;
} ZfWaiter;

typedef enum { ZF_NO_WAIT, ZF_AWAITS_DECODING, ZF_AWAITS_STORE } ZfWant;

typedef struct ZfLoader ZfLoader;

ZfLoader *zf_loader_new(const ZfServices *services, ZfCache *cache, ZfSpill *spill,
                        bool is_immutable);

/* Waits for the loads under way, which is quick once the store has been stopped. */
void zf_loader_free(ZfLoader *loader);

/*
 * For a chunk that was just missed in the cache. If it has arrived since, or failed a moment ago,
 * returns ZF_NO_WAIT and keeps nothing: in the second case with the error.
 */
ZfWant zf_loader_want(ZfLoader *loader, const ZfArray *array, uint64_t chunk, ZfWaiter *waiter,
                      GError **error);

/* The bytes that this is likely to take in memory: 0 if the goal is met or will be already. */
uint64_t zf_loader_prefetch(ZfLoader *loader, const ZfArray *array, uint64_t chunk, ZfGoal goal,
                            uid_t user);

void zf_loader_plug(ZfLoader *loader);
void zf_loader_unplug(ZfLoader *loader);

/*
 * `owners` is a set of arrays and shardings. False while it has
 * loads of theirs, failed ones too.
 */
bool zf_loader_forget(ZfLoader *loader, GHashTable *owners);
