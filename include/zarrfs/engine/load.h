/* One chunk or shard index on its way to the cache: where it lies, and how it is decoded. */
#pragma once

#include "zarrfs/engine/loader.h"
#include "zarrfs/engine/scheduler.h"

typedef struct ZfLoad {
	ZfTicket ticket; /* first, so that the scheduler's tickets are loads */
	ZfBlockId id;    /* the owner of an index is the array's sharding */
	const ZfArray *array;
	uint64_t object, entry; /* in the store, and in that object's index */
	char separator;
	ZfFetched fetched;
	enum { ZF_FROM_STORE, ZF_FROM_TIER, ZF_FROM_MEMORY, ZF_FROM_SPILL } origin;
	bool must_download; /* since a kept copy was bad */

	/* The loader's own, under its lock. */
	ZfWaiter *waiters;
	struct ZfLoad *dependants, *next_dependant; /* chunks that wait for this index */
	unsigned restarts;
	_Atomic ZfGoal goal;
	bool is_prefetch, is_reserved, is_in_pool;
	gint64 failed_at;
} ZfLoad;

ZfLoad *zf_load_new(const ZfArray *array, ZfBlockId id, ZfGoal goal, bool urgent);
void zf_load_free(void *load);

bool zf_load_is_index(const ZfLoad *load);
char *zf_load_key(const ZfLoad *load);

/* False if there is nothing to fetch: the chunk is absent, or `fetched` has an error. */
bool zf_load_locate(ZfLoad *load, const ZfBlock *index);

/* One request for these loads, which are in order. To be cleared with zf_fetch_clear(). */
ZfFetch zf_loads_fetch(ZfLoad *const *loads, size_t count);

/* Gives each its part of the answer, and charges that to its user. */
void zf_loads_share(ZfLoad *const *loads, size_t count, const ZfFetched *fetched, ZfUsers *users);

/* Both at once. Blocks. */
void zf_loads_fetch_now(ZfLoad *const *loads, size_t count, const ZfServices *services);

ZfBlockId zf_load_stored_id(const ZfLoad *load);

/* On failure, `fetched` has an error that names the object. */
ZfBlock *zf_load_decode(ZfLoad *load, const ZfServices *services);

/* A block of just a part, if that is small and the codec can do so. It reports no failure. */
ZfBlock *zf_load_decode_part(const ZfLoad *load, ZfSpan span, const ZfServices *services);

/* The bytes that its waiters want; none if the chunk is to be decoded for later ones too. */
ZfSpan zf_load_wanted_span(const ZfLoad *load);

/* To a list of waiters, with no lock held. */
void zf_waiters_deliver(ZfWaiter *waiter, ZfBlock *block, const GError *error);
