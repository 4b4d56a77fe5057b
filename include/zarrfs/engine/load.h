/* One chunk, section or index on its way to the cache: how it is fetched, and how it is decoded. */
#pragma once

#include "zarrfs/engine/goal.h"
#include "zarrfs/engine/scheduler.h"
#include "zarrfs/engine/services.h"

/* What is to be loaded: a chunk, its table, or one of its sections. It borrows all. */
typedef struct {
	const ZfArray *array;
	ZfBlockId id;
	ZfBlock *table;    /* of a section */
	bool only_if_kept; /* of a table: unless a tier has it, the chunk is to be loaded whole */
	uint64_t stored_size, decoded_size; /* of what it leads to, as far as is known */
} ZfNeed;

ZfNeed zf_need_chunk(const ZfArray *array, uint64_t chunk);
ZfNeed zf_need_section(const ZfArray *array, ZfBlock *table, uint64_t section);

/* Work that has to know a chunk's table, and that nobody waits for. One block of memory. */
typedef struct ZfSequel {
	void (*run)(struct ZfSequel *sequel, ZfBlock *table);
} ZfSequel;

/* Where a load is. It may go back to an earlier state, as when its object has changed. */
typedef enum {
	ZF_LOAD_AWAITS_INDEX,
	ZF_LOAD_QUEUED, /* to be fetched */
	ZF_LOAD_FETCHING,
	ZF_LOAD_WITHDRAWN, /* its transfer has not ended, but nobody wants it now */
	ZF_LOAD_ANSWERED,  /* it needs no more from the store, and is decoded or kept next */
	ZF_LOAD_FAILED,    /* and remembered for a moment */
} ZfLoadState;

typedef struct ZfLoad {
	ZfQueueEntry entry; /* first, so that the scheduler's entries are loads */
	ZfBlockId id;
	const ZfArray *array;
	ZfBlock *table; /* of a section */
	bool only_if_kept;
	gint64 wanted_at;
	ZfFetched fetched;
	enum {
		ZF_FROM_STORE,
		ZF_FROM_TIER,
		ZF_FROM_MEMORY,
		ZF_FROM_SPILL,
		ZF_ADOPTED,
		ZF_DECLINED, /* a table, whose chunk is better loaded whole */
	} origin;

	/* The kept copies that may still serve it: fewer after a check, or a bad copy. */
	enum { ZF_REUSE_ANY_GENERATION, ZF_REUSE_OWN_GENERATION, ZF_REUSE_NOTHING } reuse;

	/* How the cache is to keep it. */
	_Atomic ZfGoal goal;
	atomic_bool is_revisited;
	bool is_prefetch;

	/* The loader's own, under its lock. */
	ZfLoadState state;
	union {
		struct ZfLoad *index;        /* ZF_LOAD_AWAITS_INDEX */
		struct ZfTransfer *transfer; /* ZF_LOAD_FETCHING and ZF_LOAD_WITHDRAWN */
		gint64 failed_at;            /* ZF_LOAD_FAILED */
	};
	GQueue waiters;
	GQueue sequels;
	uint64_t predictor; /* the reader who is expected to want it, or ZF_NO_READER */
	GQueue dependants;  /* the chunks that wait for this index */
	GList as_dependant; /* this chunk's place among those of its index */
	char *kept_version; /* of another generation's copy, while that is being checked */
	unsigned restarts;
} ZfLoad;

ZfLoad *zf_load_new(const ZfNeed *need, ZfGoal goal, bool urgent);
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

/* As zf_recheck_is_due(), for one that has its answer. A reference that fails becomes its error. */
bool zf_load_needs_recheck(ZfLoad *load);

/* Of a chunk or a section. */
uint64_t zf_load_decoded_size(const ZfLoad *load);

/* The memory that decoding it takes. */
uint64_t zf_load_decoding_cost(const ZfLoad *load);

/* On failure, `fetched` has an error that names the object. A table may give an absent chunk. */
ZfBlock *zf_load_decode(ZfLoad *load, const ZfServices *services);

/* Takes `bytes`, and gives them the version that was fetched. */
ZfBlock *zf_load_block(const ZfLoad *load, ZfBlockForm form, GBytes *bytes, int64_t unread);
