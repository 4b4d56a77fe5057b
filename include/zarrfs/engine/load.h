/* One chunk or index on its way to the cache: how it is fetched, and how it is decoded. */
#pragma once

#include "zarrfs/engine/goal.h"
#include "zarrfs/engine/scheduler.h"
#include "zarrfs/engine/services.h"

typedef struct ZfLoad {
	ZfQueueEntry entry; /* first, so that the scheduler's entries are loads */
	ZfBlockId id;
	const ZfArray *array;
	gint64 wanted_at;
	ZfFetched fetched;
	enum { ZF_FROM_STORE, ZF_FROM_TIER, ZF_FROM_MEMORY, ZF_FROM_SPILL, ZF_ADOPTED } origin;
	bool must_download; /* since a kept copy was bad */
	_Atomic ZfGoal goal;
	atomic_bool is_revisited;
	bool is_prefetch;

	/* The loader's own, under its lock. */
	GQueue waiters;
	uint64_t predictor;   /* the reader who is expected to want it, or ZF_NO_READER */
	GQueue dependants;    /* the chunks that wait for this index */
	struct ZfLoad *index; /* that this chunk waits for, */
	GList as_dependant;   /* and its place there */
	struct ZfTransfer *transfer;
	char *kept_version; /* of another generation's copy, while that is being checked */
	unsigned restarts;
	bool is_withdrawn, has_looked_back, is_refetch;
	gint64 failed_at;
} ZfLoad;

ZfLoad *zf_load_new(const ZfArray *array, ZfBlockId id, ZfGoal goal, bool urgent);
void zf_load_free(void *data);

/* For the index that a load has been found to need. */
ZfLoad *zf_load_new_index(const ZfLoad *dependant);

/* Fills in the entry. With ZF_INLINE, `fetched` has the bytes, and with ZF_BAD_INDEX the error. */
ZfLocated zf_load_locate(ZfLoad *load, const ZfBlock *index);

/* Turns the entry of a located load into one that only asks if the store has this version. */
void zf_load_ask_for_version(ZfLoad *load, const char *version);

/*
 * One request for these loads, which are in order. Gives each its part of the answer, charges that
 * to its user, and calls `done`, perhaps before returning. Borrows all until then.
 */
void zf_loads_fetch(ZfLoad *const *loads, size_t count, const atomic_bool *is_unwanted,
                    ZfUsers *users, GDestroyNotify done, void *context);

/* The memory that decoding it takes. */
uint64_t zf_load_decoding_cost(const ZfLoad *load);

/* On failure, `fetched` has an error that names the object. */
ZfBlock *zf_load_decode(ZfLoad *load, const ZfServices *services);

/* A block of just a part, if that is small and the codec can do so. It reports no failure. */
ZfBlock *zf_load_decode_part(const ZfLoad *load, ZfSpan span, const ZfServices *services);

/* Takes `bytes`, and gives them the version that was fetched. */
ZfBlock *zf_load_block(const ZfLoad *load, ZfBlockForm form, GBytes *bytes, int64_t unread);
