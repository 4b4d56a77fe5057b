/*
 * A load is located (in a shard, through the index, which is a load too), queued, fetched, decoded
 * and delivered. Everything after the fetch runs in the pool, never on the store's threads.
 */
#include "zarrfs/engine/loader.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/machine.h"
#include "zarrfs/base/util.h"
#include "zarrfs/engine/relay.h"

/* The kernel repeats a failed read at once, and should not wait out the timeout twice. */
#define FAILURE_MEMORY G_TIME_SPAN_SECOND
#define MAX_RESTARTS 3 /* on objects that are replaced in mid-read */

typedef struct {
	ZfTask task;
	ZfLoader *loader;
	GPtrArray *loads;
} Request;

struct ZfLoader {
	ZfServices services;
	ZfCache *cache;
	ZfSpill *spill;
	GThreadPool *pool;
	ZfRelay relay;
	GThreadPool *relayers; /* a thread for each request, if there are tiers */
	atomic_uint plugs;

	GMutex lock;
	GCond drained;
	ZfScheduler *scheduler;
	GHashTable *loads; /* by id: those under way, and those in `failures` */
	GQueue failures;
	GHashTable *separators; /* for arrays that do not state theirs, once a chunk is found */
	size_t active;
};

static void push(ZfLoader *loader, ZfTask *task, bool urgent)
{
	g_thread_pool_push(loader->pool, task, NULL);
	if (urgent)
		g_thread_pool_move_to_front(loader->pool, task);
}

static void push_load_locked(ZfLoader *loader, ZfLoad *load)
{
	load->is_in_pool = true;
	push(loader, &load->task, load->ticket.urgent);
}

static ZfLoad *find_locked(ZfLoader *loader, ZfBlockId id)
{
	ZfLoad *oldest;

	while ((oldest = g_queue_peek_head(&loader->failures)) &&
	       g_get_monotonic_time() > oldest->failed_at + FAILURE_MEMORY) {
		g_hash_table_remove(loader->loads, &oldest->id);
		zf_load_free(g_queue_pop_head(&loader->failures));
	}
	return g_hash_table_lookup(loader->loads, &id);
}

static void decode_and_deliver(ZfLoader *loader, ZfTask *task);

static ZfLoad *add_load_locked(ZfLoader *loader, const ZfArray *array, ZfBlockId id, bool urgent,
                               uid_t user)
{
	ZfLoad *load = zf_load_new(array, id, urgent);
	const char *separator = g_hash_table_lookup(loader->separators, array);

	load->task.run = decode_and_deliver;
	load->ticket.user = user;
	if (separator)
		load->separator = *separator;
	g_hash_table_insert(loader->loads, &load->id, load);
	loader->active++;
	return load;
}

/* With its shard's index, a chunk is queued; or it turns out absent or failed, and is done. */
static void locate_locked(ZfLoader *loader, ZfLoad *load, const ZfBlock *index, const GError *error)
{
	if (error)
		load->fetched.error = g_error_copy(error);
	if (index && zf_load_locate(load, index))
		zf_scheduler_add(loader->scheduler, &load->ticket);
	else
		push_load_locked(loader, load);
}

static void start_in_shard_locked(ZfLoader *loader, ZfLoad *load)
{
	const ZfArray *array = load->array;
	ZfBlockId id = { array->sharding, load->object };
	ZfLoad *pending = find_locked(loader, id);
	g_autoptr(ZfBlock) index = pending ? NULL : zf_cache_lookup(loader->cache, id, 0);

	if (index || (pending && pending->failed_at)) {
		locate_locked(loader, load, index, index ? NULL : pending->fetched.error);
		return;
	}
	if (!pending) {
		pending = add_load_locked(loader, array, id, true, load->ticket.user);
		pending->shuns_tiers = load->restarts > 0;
		zf_scheduler_add(loader->scheduler, &pending->ticket);
	}
	load->next_dependant = pending->dependants;
	pending->dependants = load;
}

static void start_locked(ZfLoader *loader, ZfLoad *load)
{
	g_autoptr(ZfBlock) spare =
	        zf_cache_lookup(loader->cache, zf_load_stored_id(load), ZF_NO_READER);

	if (spare) {
		load->is_repeat = true;
		load->fetched.bytes = g_bytes_ref(spare->bytes);
		push_load_locked(loader, load);
	} else if (load->array->sharding && !zf_load_is_index(load)) {
		start_in_shard_locked(loader, load);
	} else {
		zf_scheduler_add(loader->scheduler, &load->ticket);
	}
}

ZfWant zf_loader_want(ZfLoader *loader, const ZfArray *array, uint64_t chunk, ZfWaiter *waiter,
                      GError **error)
{
	ZF_LOCK_SCOPE(&loader->lock);
	ZfBlockId id = { array, chunk };
	ZfLoad *load = find_locked(loader, id);

	if (load && load->failed_at) {
		g_propagate_error(error, g_error_copy(load->fetched.error));
		return ZF_NO_WAIT;
	}
	if (!load && (zf_cache_has(loader->cache, id) || zf_spill_has(loader->spill, id)))
		return ZF_NO_WAIT;
	zf_stats_add(loader->services.stats, load ? ZF_CACHE_JOINS : ZF_CACHE_MISSES, 1);
	if (!load) {
		load = add_load_locked(loader, array, id, true, waiter->user);
		start_locked(loader, load);
	} else {
		if (load->is_in_pool && !load->ticket.urgent)
			g_thread_pool_move_to_front(loader->pool, &load->task);
		zf_scheduler_hurry(loader->scheduler, &load->ticket, waiter->user);
	}
	waiter->next = load->waiters;
	load->waiters = waiter;
	return load->is_in_pool ? ZF_AWAITS_DECODING : ZF_AWAITS_STORE;
}

bool zf_loader_prefetch(ZfLoader *loader, const ZfArray *array, uint64_t chunk, uid_t user)
{
	ZF_LOCK_SCOPE(&loader->lock);
	ZfBlockId id = { array, chunk };

	if (find_locked(loader, id) || zf_cache_has(loader->cache, id) ||
	    zf_spill_has(loader->spill, id))
		return false;
	zf_stats_add(loader->services.stats, ZF_PREFETCH_CHUNKS, 1);
	start_locked(loader, add_load_locked(loader, array, id, false, user));
	return true;
}

static void release_locked(ZfLoader *loader, ZfLoad *load)
{
	if (load->is_reserved)
		zf_scheduler_end_ticket(loader->scheduler, &load->ticket);
	load->is_reserved = false;
}

/* Old stores nest their keys without saying so. The first chunk found settles it for the array. */
static bool needs_other_separator_locked(ZfLoader *loader, ZfLoad *load)
{
	if (!load->array->separator_is_assumed || load->fetched.error)
		return false;

	const char *known = g_hash_table_lookup(loader->separators, load->array);

	if (load->fetched.bytes && !known)
		g_hash_table_insert(loader->separators, (void *)load->array,
		                    load->separator == '/' ? "/" : ".");
	if (load->fetched.bytes || load->separator == '/' || zf_is(known, "."))
		return false;
	load->separator = '/';
	return true;
}

static bool has_changed_locked(ZfLoader *loader, ZfLoad *load)
{
	if (!zf_error_is(load->fetched.error, CHANGED) || load->restarts++ == MAX_RESTARTS)
		return false;
	if (load->ticket.version)
		zf_cache_drop(loader->cache, (ZfBlockId){ load->array->sharding, load->object },
		              load->ticket.version);
	return true;
}

static void restart_locked(ZfLoader *loader, ZfLoad *load)
{
	zf_fetched_clear(&load->fetched);
	load->is_in_pool = load->is_from_tier = false;
	release_locked(loader, load);
	start_locked(loader, load);
}

static void end_request(ZfLoader *loader, ZfTask *task)
{
	g_autofree Request *request = (Request *)task;
	g_autoptr(GPtrArray) loads = request->loads;
	ZF_LOCK_SCOPE(&loader->lock);

	zf_scheduler_end_request(loader->scheduler);
	ZF_EACH (ZfLoad, load, loads) {
		if (has_changed_locked(loader, load) || needs_other_separator_locked(loader, load))
			restart_locked(loader, load);
		else
			push_load_locked(loader, load);
	}
}

static void on_fetched(ZfFetched *fetched, void *context)
{
	Request *request = context;

	zf_loads_share((ZfLoad **)request->loads->pdata, request->loads->len, fetched,
	               request->loader->services.ledger);
	push(request->loader, &request->task, true);
}

static void relay_request(void *data, void *context)
{
	Request *request = data;
	ZfLoader *loader = context;

	zf_relay_fetch(&loader->relay, (ZfLoad **)request->loads->pdata, request->loads->len);
	push(loader, &request->task, true);
}

static Request *next_request(ZfLoader *loader)
{
	ZF_LOCK_SCOPE(&loader->lock);
	Request request = { { end_request },
		            loader,
		            zf_scheduler_next(loader->scheduler,
		                              zf_store_pace(loader->services.store)) };

	if (!request.loads)
		return NULL;
	ZF_EACH (ZfLoad, load, request.loads)
		load->is_reserved = true;
	return g_memdup2(&request, sizeof request);
}

static void dispatch(ZfLoader *loader)
{
	Request *request;

	while ((request = next_request(loader))) {
		if (loader->relayers) {
			g_thread_pool_push(loader->relayers, request, NULL);
			continue;
		}

		g_auto(ZfFetch) fetch =
		        zf_loads_fetch((ZfLoad **)request->loads->pdata, request->loads->len);

		zf_store_fetch(loader->services.store, &fetch, on_fetched, request);
	}
}

void zf_loader_plug(ZfLoader *loader)
{
	loader->plugs++;
}

void zf_loader_unplug(ZfLoader *loader)
{
	loader->plugs--;
	dispatch(loader);
}

static void locate_dependants_locked(ZfLoader *loader, ZfLoad *index, const ZfBlock *block)
{
	ZfLoad *in_order = NULL, *load;

	while ((load = index->dependants)) {
		index->dependants = load->next_dependant;
		load->next_dependant = in_order;
		in_order = load;
	}
	while ((load = in_order)) {
		in_order = load->next_dependant;
		locate_locked(loader, load, block, index->fetched.error);
	}
}

/* Ends the load, and returns those who waited for it. A failed prefetch leaves no trace. */
static ZfWaiter *retire(ZfLoader *loader, ZfLoad *load, const ZfBlock *block)
{
	ZF_LOCK_SCOPE(&loader->lock);
	ZfWaiter *waiters = g_steal_pointer(&load->waiters);

	release_locked(loader, load);
	locate_dependants_locked(loader, load, block);
	if (!block && load->ticket.urgent) {
		load->failed_at = g_get_monotonic_time();
		g_queue_push_tail(&loader->failures, load);
	} else {
		g_hash_table_remove(loader->loads, &load->id);
		zf_load_free(load);
	}
	return waiters;
}

static void decode_and_deliver(ZfLoader *loader, ZfTask *task)
{
	ZfLoad *load = (ZfLoad *)((char *)task - offsetof(ZfLoad, task));
	g_autoptr(ZfBlock) spare = zf_load_spare(load);
	g_autoptr(ZfBlock) block = zf_load_decode(load, &loader->services);

	if (!block && load->is_from_tier) { /* it may have been spoilt before it was kept */
		ZF_LOCK_SCOPE(&loader->lock);

		load->shuns_tiers = true;
		restart_locked(loader, load);
		return;
	}

	g_autoptr(GError) error = block ? NULL : g_error_copy(load->fetched.error);
	bool is_prefetch = load->is_prefetch;

	if (block && spare)
		zf_cache_insert(loader->cache, spare, ZF_SPARE);
	if (block)
		zf_cache_insert(loader->cache, block, is_prefetch ? ZF_PREFETCHED : ZF_USED);

	ZfWaiter *waiter = retire(loader, load, block);

	if (block && waiter && is_prefetch)
		zf_cache_touch(loader->cache, block->id);
	for (ZfWaiter *next; waiter; waiter = next) {
		next = waiter->next;
		waiter->deliver(waiter, block, error);
	}
	g_mutex_lock(&loader->lock);
	if (--loader->active == 0)
		g_cond_signal(&loader->drained);
	g_mutex_unlock(&loader->lock);
}

bool zf_loader_forget(ZfLoader *loader, GHashTable *owners)
{
	ZF_LOCK_SCOPE(&loader->lock);
	GHashTableIter each;
	void *key;

	find_locked(loader, (ZfBlockId){ 0 }); /* lets old failures go */
	for (g_hash_table_iter_init(&each, loader->loads);
	     g_hash_table_iter_next(&each, &key, NULL);)
		if (g_hash_table_contains(owners, ((const ZfBlockId *)key)->owner))
			return false;
	for (g_hash_table_iter_init(&each, owners); g_hash_table_iter_next(&each, &key, NULL);)
		g_hash_table_remove(loader->separators, key);
	return true;
}

static void run_task(void *data, void *context)
{
	ZfTask *task = data;
	ZfLoader *loader = context;

	task->run(loader, task);
	if (loader->plugs == 0)
		dispatch(loader);
}

ZfLoader *zf_loader_new(const ZfServices *services, ZfCache *cache, ZfSpill *spill,
                        bool is_immutable)
{
	ZfLoader *loader = g_new(ZfLoader, 1);

	*loader = (ZfLoader){ *services, cache, spill };
	g_mutex_init(&loader->lock);
	g_cond_init(&loader->drained);
	loader->scheduler = zf_scheduler_new(zf_memory_limit(services->memory));
	loader->loads = g_hash_table_new(zf_block_id_hash, zf_block_id_equal);
	loader->separators = g_hash_table_new(NULL, NULL);
	loader->pool =
	        g_thread_pool_new(run_task, loader, (int)MAX(zf_usable_cores(), 2), true, NULL);
	loader->relay = (ZfRelay){ &loader->services, cache, is_immutable };
	if (services->tiers)
		loader->relayers = g_thread_pool_new(relay_request, loader, -1, false, NULL);
	return loader;
}

void zf_loader_free(ZfLoader *loader)
{
	g_mutex_lock(&loader->lock);
	while (loader->active > 0)
		g_cond_wait(&loader->drained, &loader->lock);
	g_mutex_unlock(&loader->lock);

	if (loader->relayers)
		g_thread_pool_free(loader->relayers, false, true);
	g_thread_pool_free(loader->pool, false, true);
	g_queue_clear_full(&loader->failures, zf_load_free);
	g_hash_table_destroy(loader->loads);
	g_hash_table_destroy(loader->separators);
	zf_scheduler_free(loader->scheduler);
	g_cond_clear(&loader->drained);
	g_mutex_clear(&loader->lock);
	g_free(loader);
}
