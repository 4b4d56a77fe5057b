/* Decoding and delivery run on the decoders, never on the threads of the network. */
#include "zarrfs/engine/loader.h"

#include "zarrfs/base/util.h"
#include "zarrfs/container/recheck.h"
#include "zarrfs/engine/cached_fetch.h"
#include "zarrfs/engine/load_cache.h"
#include "zarrfs/engine/load_table.h"
#include "zarrfs/engine/presence.h"
#include "zarrfs/engine/section.h"

#define WHOLE_ARRAY (ZF_NO_READER - 1) /* predicts for nobody in particular, and never goes */

struct ZfLoader {
	ZfLoaderSetup setup;
	ZfCachedFetcher *cached_fetcher; /* or NULL */
	ZfPresence *presence;
	atomic_uint plugs;

	GMutex lock;
	GCond drained;
	ZfLoadTable table;
	size_t calls; /* transfers, checks and decodings that have not returned */
};

typedef struct {
	ZfTask task; /* first, for its callback */
	ZfLoader *loader;
	ZfLoad *load;
} Decoding;

/* What is done outside the lock for a load that has its answer. */
typedef struct {
	ZfBlock *compressed; /* to keep, as that is its goal */
	ZfDoubt doubt;       /* to settle first */
	bool needs_recheck;  /* of its reference, likewise */
} Step;

ZfWant zf_loader_want(ZfLoader *loader, const ZfNeed *need, ZfWaiter *waiter, GError **error)
{
	ZfBlockId id = need->id;
	const ZfWaitSet *set = waiter->set;
	ZF_LOCK_SCOPE(&loader->lock);
	ZfLoad *load = zf_load_table_find(&loader->table, id);
	bool is_new = !load;

	if (set->is_cancelled)
		zf_fail_cancelled(error);
	else if (load && load->state == ZF_LOAD_FAILED)
		g_propagate_error(error, g_error_copy(load->fetched.error));
	if (*error || (is_new && zf_load_table_has_block(&loader->table, id)))
		return ZF_NO_WAIT;
	if (is_new) {
		load = zf_load_new(need, waiter->goal, true);
		load->wanted_at = set->since;
		load->is_revisited = waiter->is_revisited;
		zf_load_table_add(&loader->table, load, set->reader.user, set->reader.file);
	} else {
		load->goal = MAX(load->goal, waiter->goal);
		load->is_revisited |= waiter->is_revisited;
		zf_load_reinstate(load);
		zf_scheduler_promote(loader->table.scheduler, &load->entry, set->reader.user,
		                     set->reader.file);
	}
	zf_stats_add(loader->setup.services->stats,
	             is_new && !load->is_prefetch ? ZF_CACHE_MISSES : ZF_CACHE_JOINS, 1);
	zf_waiter_attach(waiter, load);
	if (load->state == ZF_LOAD_ANSWERED)
		return ZF_AWAITS_DECODING;
	if (zf_load_table_was_downloaded(&loader->table, id))
		return ZF_AWAITS_STORE_AGAIN;
	return is_new ? ZF_STARTS_DOWNLOAD : ZF_AWAITS_STORE;
}

ZfBlock *zf_loader_want_index(ZfLoader *loader, const ZfArray *array, const ZfLocation *location,
                              ZfWaiter *waiter, GError **error)
{
	ZF_LOCK_SCOPE(&loader->lock);
	ZfLoad *load = zf_load_table_find(&loader->table, location->index);
	ZfBlock *index = load ? NULL : zf_cache_lookup(loader->setup.cache, location->index, 0);

	if (load && load->state == ZF_LOAD_FAILED)
		g_propagate_error(error, g_error_copy(load->fetched.error));
	if (index || *error)
		return index;
	if (!load) {
		load = zf_load_new(&(ZfNeed){ .array = array, .id = location->index }, ZF_DECODE,
		                   true);
		load->entry.location.object = location->object;
		zf_load_table_add(&loader->table, load, waiter->set->reader.user, 0);
	}
	zf_load_reinstate(load);
	zf_waiter_attach(waiter, load);
	return NULL;
}

bool zf_loader_lacks(ZfLoader *loader, ZfBlockId id)
{
	ZF_LOCK_SCOPE(&loader->lock);

	return !zf_load_table_find(&loader->table, id) &&
	       !zf_load_table_has_block(&loader->table, id) &&
	       !zf_load_table_has_block(&loader->table, zf_block_id_in_form(id, ZF_STORED));
}

uint64_t zf_loader_prefetch(ZfLoader *loader, const ZfNeed *need, const ZfPrediction *prediction)
{
	ZfBlockId id = need->id;
	ZfGoal goal = prediction->goal;
	uint64_t predictor = MIN(prediction->reader.id, WHOLE_ARRAY);
	ZF_LOCK_SCOPE(&loader->lock);
	ZfLoad *load = zf_load_table_find(&loader->table, id);

	if (load) {
		bool is_raised = load->goal < goal;

		load->predictor = predictor;
		load->goal = MAX(load->goal, goal);
		zf_load_reinstate(load);
		return is_raised ? need->decoded_size : 0;
	}

	bool is_fetched =
	        zf_load_table_has_block(&loader->table, zf_block_id_in_form(id, ZF_STORED));

	if ((is_fetched && goal == ZF_FETCH) || zf_load_table_has_block(&loader->table, id))
		return 0;
	zf_stats_add(loader->setup.services->stats, ZF_PREFETCH_CHUNKS,
	             !is_fetched && id.section != ZF_TABLE);
	load = zf_load_new(need, goal, false);
	load->is_prefetch = !is_fetched;
	load->predictor = predictor;
	load->is_revisited = prediction->is_revisited;
	zf_load_table_add(&loader->table, load, prediction->reader.user, prediction->reader.id);
	return goal == ZF_FETCH ? need->stored_size : need->decoded_size;
}

bool zf_loader_add_sequel(ZfLoader *loader, ZfBlockId table, ZfSequel *sequel)
{
	ZF_LOCK_SCOPE(&loader->lock);
	ZfLoad *load = zf_load_table_find(&loader->table, table);

	if (load)
		g_queue_push_tail(&load->sequels, sequel);
	else
		g_free(sequel);
	return load != NULL;
}

static void dispatch(ZfLoader *loader);
static void run_decoding(ZfTask *task);

/* With no load, it only dispatches. */
static ZfTask *new_decoding(ZfLoader *loader, ZfLoad *load)
{
	return g_memdup2(&(Decoding){ { .run = run_decoding }, loader, load }, sizeof(Decoding));
}

static void dispatch_and_end_call(ZfLoader *loader)
{
	dispatch(loader);

	ZF_LOCK_SCOPE(&loader->lock);

	if (--loader->calls == 0)
		g_cond_signal(&loader->drained);
}

/* Starts the load over, or has it decoded; or else leaves the caller a step to take. */
static Step route(ZfLoader *loader, ZfLoad *load)
{
	ZF_LOCK_SCOPE(&loader->lock);

	if (zf_load_table_take_answer(&loader->table, load))
		return (Step){ 0 };

	Step step = { .doubt = load->origin == ZF_DECLINED
		                       ? ZF_NO_DOUBT
		                       : zf_presence_doubt(load->array, &load->fetched) };

	step.needs_recheck = !step.doubt && zf_load_needs_recheck(load);
	if (step.doubt || step.needs_recheck) {
		loader->calls++;
		return step;
	}
	step.compressed = load->goal == ZF_FETCH ? zf_load_compressed(load) : NULL;
	if (!step.compressed)
		zf_load_table_queue_decoding(&loader->table, load);
	return step;
}

static void take_verdict(void *context, const GError *error)
{
	Decoding *decoding = context;
	ZfLoad *load = g_steal_pointer(&decoding->load);
	ZF_LOCK_SCOPE(&decoding->loader->lock);

	if (error) {
		load->fetched.error = g_error_copy(error);
		g_clear_pointer(&load->fetched.bytes, g_bytes_unref);
	}
	zf_load_table_queue_decoding(&decoding->loader->table, load);
	zf_workers_schedule(decoding->loader->setup.decoders, &decoding->task, 0);
}

/* The goal may change while the cache makes room. */
static void keep_compressed(ZfLoader *loader, ZfLoad *load, ZfBlock *compressed)
{
	zf_load_keep_prefetched(loader->setup.cache, compressed);

	ZF_LOCK_SCOPE(&loader->lock);

	if (load->goal == ZF_FETCH)
		zf_load_table_retire(&loader->table, load, compressed);
	else
		zf_load_table_restart(&loader->table, load);
}

/* A stopped store fails a fetch within the call, so to dispatch from here would recurse. */
static void end_transfer(void *context)
{
	g_autofree ZfTransfer *transfer = context;
	g_autoptr(GPtrArray) loads = transfer->batch.entries;
	ZfLoader *loader = transfer->owner;
	bool is_stopped = zf_store_is_stopped(((ZfQueueEntry *)loads->pdata[0])->location.store);

	g_mutex_lock(&loader->lock);
	zf_scheduler_end_fetch(loader->table.scheduler, &transfer->batch);
	g_mutex_unlock(&loader->lock);
	ZF_EACH (ZfLoad, load, loads) {
		Step step = route(loader, load);
		g_autoptr(ZfBlock) compressed = step.compressed;

		if (step.doubt)
			zf_presence_check(loader->presence, load->array, step.doubt, take_verdict,
			                  new_decoding(loader, load));
		if (step.needs_recheck)
			zf_recheck(load->array, &load->entry.location, take_verdict,
			           new_decoding(loader, load));
		if (compressed)
			keep_compressed(loader, load, compressed);
	}
	if (is_stopped)
		zf_workers_schedule(loader->setup.decoders, new_decoding(loader, NULL), 0);
	else
		dispatch_and_end_call(loader);
}

static ZfTransfer *next_transfer(ZfLoader *loader)
{
	ZF_LOCK_SCOPE(&loader->lock);
	ZfBatch batch;

	if (!zf_scheduler_next_fetch(loader->table.scheduler, &batch))
		return NULL;

	ZfTransfer *transfer = g_new(ZfTransfer, 1);

	*transfer = (ZfTransfer){ .batch = batch, .wanted = batch.entries->len, .owner = loader };
	ZF_EACH (ZfLoad, load, batch.entries) {
		load->state = ZF_LOAD_FETCHING;
		load->transfer = transfer;
	}
	loader->calls++;
	return transfer;
}

static void start_transfers(ZfLoader *loader)
{
	ZfTransfer *transfer;

	while ((transfer = next_transfer(loader))) {
		ZfLoad **loads = (ZfLoad **)transfer->batch.entries->pdata;
		size_t count = transfer->batch.entries->len;

		if (loader->cached_fetcher && !loads[0]->kept_version)
			zf_cached_fetch(loader->cached_fetcher, loads, count,
			                &transfer->is_unwanted, end_transfer, transfer);
		else
			zf_loads_fetch(loads, count, &transfer->is_unwanted,
			               loader->setup.services->users, end_transfer, transfer);
	}
}

/* A kept copy may have been spoilt before it was kept, or overwritten in the spill file since. */
static void download_instead(ZfLoader *loader, ZfLoad *load)
{
	ZfBlockId id = zf_block_id_in_form(load->id, ZF_STORED);

	zf_cache_drop(loader->setup.cache, id, load->fetched.version);
	zf_spill_drop(loader->setup.spill, id);

	ZF_LOCK_SCOPE(&loader->lock);

	load->reuse = ZF_REUSE_NOTHING;
	zf_load_table_restart(&loader->table, load);
}

/* The load is still there meanwhile, so that its array is not forgotten. */
static void run_sequels_locked(ZfLoader *loader, ZfLoad *load, ZfBlock *table)
{
	while (load->sequels.head) {
		g_autofree ZfSequel *sequel = g_queue_pop_head(&load->sequels);

		g_mutex_unlock(&loader->lock);
		sequel->run(sequel, table);
		g_mutex_lock(&loader->lock);
	}
}

/*
 * A stored form is given only if nobody has come meanwhile who wants it decoded. All that a table
 * leads to is queued before any of it is sent, so that neighbours share requests.
 */
static bool deliver(ZfLoader *loader, ZfLoad *load, ZfBlock *block)
{
	g_autoptr(GError) error = load->fetched.error ? g_error_copy(load->fetched.error) : NULL;
	bool is_table = block && block->id.section == ZF_TABLE;
	bool is_stored = block && block->id.form == ZF_STORED;
	GQueue waiters = G_QUEUE_INIT;

	loader->plugs += is_table;
	g_mutex_lock(&loader->lock);
	if (is_table)
		run_sequels_locked(loader, load, block);

	bool suits = !is_stored || load->goal == ZF_DECODE_ONCE;

	if (suits) {
		zf_waiters_detach_all(load, &waiters);
		zf_load_table_retire(&loader->table, load, block);
	}
	g_mutex_unlock(&loader->lock);
	if (block && waiters.head && !is_stored)
		zf_cache_use_prefetched(loader->setup.cache, block->id);
	zf_waiters_deliver(&waiters, block, error);
	loader->plugs -= is_table;
	return suits;
}

/* Those who want little of a chunk decode their own sections of it. False if it has none. */
static bool deliver_stored(ZfLoader *loader, ZfLoad *load, ZfBlock *compressed)
{
	const ZfLoaderSetup *setup = &loader->setup;
	g_autoptr(ZfBlock) kept =
	        load->origin == ZF_FROM_MEMORY
	                ? zf_cache_lookup(setup->cache, zf_block_id_in_form(load->id, ZF_STORED),
	                                  ZF_NO_READER)
	                : NULL;
	ZfBlock *stored = kept ? kept : compressed;

	if (!stored || load->table ||
	    !zf_table_of_stored(load->array, stored, setup->services->memory))
		return false;
	zf_load_keep_decoded(load, setup->cache, setup->services->stats, NULL, compressed);
	return deliver(loader, load, stored);
}

static void decode_and_deliver(ZfLoader *loader, ZfLoad *load)
{
	const ZfLoaderSetup *setup = &loader->setup;
	bool is_lost = load->origin == ZF_FROM_SPILL &&
	               !zf_load_read_spilled(load, setup->spill, setup->services->memory);
	g_autoptr(ZfBlock) compressed = zf_load_compressed(load);

	if (load->goal == ZF_DECODE_ONCE && deliver_stored(loader, load, compressed))
		return;

	g_autoptr(ZfBlock) block = is_lost ? NULL : zf_load_decode(load, setup->services);

	if (block)
		zf_load_keep_decoded(load, setup->cache, setup->services->stats, block, compressed);
	if (block || load->origin == ZF_FROM_STORE || load->origin == ZF_DECLINED)
		deliver(loader, load, block);
	else
		download_instead(loader, load);
}

static void run_decoding(ZfTask *task)
{
	g_autofree Decoding *decoding = (Decoding *)task;

	if (decoding->load && decoding->load->origin == ZF_ADOPTED)
		deliver(decoding->loader, decoding->load, NULL);
	else if (decoding->load)
		decode_and_deliver(decoding->loader, decoding->load);
	dispatch_and_end_call(decoding->loader);
}

static void start_decodings(ZfLoader *loader)
{
	ZF_LOCK_SCOPE(&loader->lock);
	ZfQueueEntry *entry;

	while ((entry = zf_scheduler_next_decoding(loader->table.scheduler))) {
		loader->calls++;
		zf_workers_schedule(loader->setup.decoders, new_decoding(loader, (ZfLoad *)entry),
		                    0);
	}
}

/* Whoever has plugged the queue sends the requests when they unplug it. */
static void dispatch(ZfLoader *loader)
{
	start_decodings(loader);
	if (loader->plugs == 0)
		start_transfers(loader);
}

void zf_loader_plug(ZfLoader *loader)
{
	loader->plugs++;
}

void zf_loader_unplug(ZfLoader *loader)
{
	loader->plugs--;
	start_transfers(loader);
	start_decodings(loader);
}

void zf_loader_cancel(ZfLoader *loader, ZfWaitSet *set)
{
	GQueue waiters = G_QUEUE_INIT;
	g_autoptr(GError) error = NULL;

	g_mutex_lock(&loader->lock);
	set->is_cancelled = true;
	while (set->waiters.head) {
		ZfWaiter *waiter = set->waiters.head->data;

		zf_waiter_detach(waiter, &waiters);
		zf_load_table_withdraw(&loader->table, waiter->load);
	}
	g_mutex_unlock(&loader->lock);
	dispatch(loader);
	zf_fail_cancelled(&error);
	zf_waiters_deliver(&waiters, NULL, error);
}

static size_t withdraw_those(ZfLoader *loader, GHashTable *readers, GHashTable *arrays)
{
	g_mutex_lock(&loader->lock);

	size_t count = zf_load_table_withdraw_those(&loader->table, readers, arrays);

	g_mutex_unlock(&loader->lock);
	dispatch(loader);
	return count;
}

bool zf_loader_withdraw(ZfLoader *loader, GHashTable *readers)
{
	return withdraw_those(loader, readers, NULL) > 0;
}

bool zf_loader_forget(ZfLoader *loader, GHashTable *arrays)
{
	return withdraw_those(loader, NULL, arrays) == 0;
}

static ZfPace pace_of(const ZfStore *store, void *unused)
{
	return zf_store_pace(store);
}

/* Those who trust their tiers get all from there, without a request. */
ZfLoader *zf_loader_new(const ZfLoaderSetup *setup)
{
	ZfLoader *loader = g_new0(ZfLoader, 1);
	const ZfServices *services = setup->services;

	loader->setup = *setup;
	loader->presence = zf_presence_new(setup->cache, services->threads);
	loader->table.scheduler =
	        zf_scheduler_new(setup->budget, setup->decoder_count, pace_of, NULL);
	loader->table.cache = setup->cache;
	loader->table.spill = setup->spill;
	loader->table.looks_back = !(services->tiers && setup->is_immutable);
	zf_load_table_init(&loader->table);
	g_mutex_init(&loader->lock);
	g_cond_init(&loader->drained);
	if (services->tiers)
		loader->cached_fetcher =
		        zf_cached_fetcher_new(services, setup->cache, setup->is_immutable);
	return loader;
}

void zf_loader_free(ZfLoader *loader)
{
	g_mutex_lock(&loader->lock);
	while (loader->calls > 0)
		g_cond_wait(&loader->drained, &loader->lock);
	g_mutex_unlock(&loader->lock);
	g_clear_pointer(&loader->cached_fetcher, zf_cached_fetcher_free);
	zf_presence_free(loader->presence);
	zf_load_table_clear(&loader->table);
	zf_scheduler_free(loader->table.scheduler);
	g_cond_clear(&loader->drained);
	g_mutex_clear(&loader->lock);
	g_free(loader);
}
