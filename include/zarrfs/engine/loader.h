/*
 * Brings source chunks into the cache, each once however many readers want it, from any store.
 *
 * Wants and prefetches only queue, between zf_loader_plug() and zf_loader_unplug(), which sends the
 * requests. So neighbours in a shard can share one. Any thread may call in, and no call blocks.
 */
#pragma once

#include "zarrfs/cache/cache.h"
#include "zarrfs/engine/waiter.h"

typedef enum {
	ZF_NO_WAIT,
	ZF_AWAITS_DECODING,
	ZF_AWAITS_STORE,
	ZF_STARTS_DOWNLOAD,
	ZF_AWAITS_STORE_AGAIN, /* of a chunk that was here a while ago */
} ZfWant;

typedef struct ZfLoader ZfLoader;

/* What the loader borrows. */
typedef struct {
	const ZfServices *services;
	ZfBudget *budget;
	ZfWorkers *decoders;
	unsigned decoder_count;
	ZfCache *cache;
	ZfSpill *spill;
	bool is_immutable;
} ZfLoaderSetup;

ZfLoader *zf_loader_new(const ZfLoaderSetup *setup);

/* Waits for the loads under way, which is quick once their stores have been stopped. */
void zf_loader_free(ZfLoader *loader);

/*
 * For what was just missed in the cache. If it has arrived since, has failed a moment ago
 * or the waiter's set is cancelled, returns ZF_NO_WAIT and keeps nothing: but for the first, with
 * an error.
 */
ZfWant zf_loader_want(ZfLoader *loader, const ZfNeed *need, ZfWaiter *waiter, GError **error);

/* The index that a location needs, if at hand. Otherwise, but for an error, the waiter waits. */
ZfBlock *zf_loader_want_index(ZfLoader *loader, const ZfArray *array, const ZfLocation *location,
                              ZfWaiter *waiter, GError **error);

/* Whether wanting it would start a download. */
bool zf_loader_lacks(ZfLoader *loader, ZfBlockId id);

/* Fails the set's waiters, now and from now on, and withdraws what only they wanted. */
void zf_loader_cancel(ZfLoader *loader, ZfWaitSet *set);

typedef struct {
	ZfGoal goal;
	bool is_revisited;
	ZfReader reader;
} ZfPrediction;

/* The bytes that this is likely to take in memory: 0 if the goal is met or will be already. */
uint64_t zf_loader_prefetch(ZfLoader *loader, const ZfNeed *need, const ZfPrediction *prediction);

/* Takes the sequel, to run it once that table has arrived. False if it is not on its way. */
bool zf_loader_add_sequel(ZfLoader *loader, ZfBlockId table, ZfSequel *sequel);

/* Withdraws what was predicted for a set of readers' ids. False if none of it was under way. */
bool zf_loader_withdraw(ZfLoader *loader, GHashTable *readers);

void zf_loader_plug(ZfLoader *loader);
void zf_loader_unplug(ZfLoader *loader);

/* Withdraws the loads of a set of arrays. False while any is left, or has just failed. */
bool zf_loader_forget(ZfLoader *loader, GHashTable *arrays);
