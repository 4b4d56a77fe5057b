/*
 * The loads under way, each once, and the steps that take one from being wanted to being queued.
 *
 * A load is looked for in the cache as stored, is located (through a manifest or a shard's index,
 * which are loads too), is compared with what other generations have left, and is then queued to
 * be fetched or decoded. No I/O and no lock: the loader's lock covers it.
 */
#pragma once

#include "zarrfs/cache/cache.h"
#include "zarrfs/engine/load.h"

#define ZF_RECENT_SLOTS 16384 /* of a slab with ten times the chunks, some are still remembered */

/* A request that is under way. */
typedef struct ZfTransfer {
	ZfBatch batch;
	size_t wanted; /* of its loads */
	atomic_bool is_unwanted;
	void *owner;
} ZfTransfer;

/* The owner sets the first four. */
typedef struct {
	ZfScheduler *scheduler;
	ZfCache *cache;
	ZfSpill *spill;
	bool looks_back; /* for other generations' copies */

	GHashTable *loads; /* by id: those under way, and those in `failures` */
	GQueue failures;
	uint64_t recent[ZF_RECENT_SLOTS]; /* marks of what has been downloaded */
} ZfLoadTable;

void zf_load_table_init(ZfLoadTable *table);
void zf_load_table_clear(ZfLoadTable *table);

/* One that is under way, or has failed a moment ago; or NULL. */
ZfLoad *zf_load_table_find(ZfLoadTable *table, ZfBlockId id);

/* In the cache or the spill file, and in just that form. */
bool zf_load_table_has_block(const ZfLoadTable *table, ZfBlockId id);

/* Not long ago. It may have been forgotten. */
bool zf_load_table_was_downloaded(const ZfLoadTable *table, ZfBlockId id);

/* Takes a new load, and queues it on their behalf. */
void zf_load_table_add(ZfLoadTable *table, ZfLoad *load, uid_t user, uint64_t reader);

/* Queues it afresh, and drops what it has fetched. */
void zf_load_table_restart(ZfLoadTable *table, ZfLoad *load);

/* After its transfer. True if it is queued again or gone; false if what it fetched stands. */
bool zf_load_table_take_answer(ZfLoadTable *table, ZfLoad *load);

void zf_load_table_queue_decoding(ZfLoadTable *table, ZfLoad *load);

/* Ends a load that has no waiters left. `block` is NULL if it failed, or was adopted. */
void zf_load_table_retire(ZfLoadTable *table, ZfLoad *load, const ZfBlock *block);

/* Ends it, or has its transfer cancelled, unless anybody still waits for it or predicts it. */
void zf_load_table_withdraw(ZfLoadTable *table, ZfLoad *load);

/* The same for those that a set of readers predicts, or else of a set of arrays. Returns how many.
 */
size_t zf_load_table_withdraw_those(ZfLoadTable *table, GHashTable *readers, GHashTable *arrays);

/* Undoes that, for a load whose transfer has not ended yet. */
void zf_load_reinstate(ZfLoad *load);
