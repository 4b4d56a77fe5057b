/*
 * A load is located (in a shard, through the index, which is a load too), queued, fetched, decoded
 * and delivered. Decoding and delivery run in the pool, never on the store's threads.
 */
#include "zarrfs/engine/loader.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/engine/array_hints.h"
#include "zarrfs/engine/cached_fetch.h"
#include "zarrfs/engine/load_cache.h"

/* The kernel repeats a failed read at once, and should not wait out the timeout twice. */
#define FAILURE_MEMORY G_TIME_SPAN_SECOND
#define MAX_RESTARTS 3 /* on objects that are replaced in mid-read */

typedef struct {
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
	ZfArrayHints *hints;
	size_t active; /* loads and requests */
};

static void push_load_locked(ZfLoader *loader, ZfLoad *load)
{
	load->is_in_pool = true;
	g_thread_pool_push(loader->pool, load, NULL);
	if (load->ticket.urgent)
		g_thread_pool_move_to_front(loader->pool, load);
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

static ZfLoad *add_load_locked(ZfLoader *loader, const ZfArray *array, ZfBlockId id, ZfGoal goal,
                               bool urgent, uid_t user)
{
	ZfLoad *load = zf_load_new(array, id, goal, urgent);
	char separator = zf_hints_separator(loader->hints, array);

	load->ticket.user = user;
	if (separator)
		load->separator = separator;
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
		pending = add_load_locked(loader, array, id, ZF_DECODE, true, load->ticket.user);
		pending->must_download = load->restarts > 0;
		zf_scheduler_add(loader->scheduler, &pending->ticket);
	}
	load->next_dependant = pending->dependants;
	pending->dependants = load;
}

static void start_locked(ZfLoader *loader, ZfLoad *load)
{
	if (!load->must_download && zf_load_find_compressed(load, loader->cache, loader->spill))
		push_load_locked(loader, load);
	else if (load->array->sharding && !zf_load_is_index(load))
		start_in_shard_locked(loader, load);
	else
		zf_scheduler_add(loader->scheduler, &load->ticket);
}

static bool is_at_hand(ZfLoader *loader, ZfBlockId id)
{
	return zf_cache_has(loader->cache, id) || zf_spill_has(loader->spill, id);
}

ZfWant zf_loader_want(ZfLoader *loader, const ZfArray *array, uint64_t chunk, ZfWaiter *waiter,
                      GError **error)
{
	ZF_LOCK_SCOPE(&loader->lock);
	ZfBlockId id = { array, chunk };
	ZfLoad *load = find_locked(loader, id);
	bool is_new = !load;

	if (load && load->failed_at) {
		g_propagate_error(error, g_error_copy(load->fetched.error));
		return ZF_NO_WAIT;
	}
	if (is_new && is_at_hand(loader, id))
		return ZF_NO_WAIT;
	if (is_new) {
		load = add_load_locked(loader, array, id, waiter->goal, true, waiter->user);
		start_locked(loader, load);
	} else {
		load->goal = MAX(load->goal, waiter->goal);
		if (load->is_in_pool && !load->ticket.urgent)
			g_thread_pool_move_to_front(loader->pool, load);
		zf_scheduler_promote(loader->scheduler, &load->ticket, waiter->user);
	}
	zf_stats_add(loader->services.stats,
	             is_new && !load->is_prefetch ? ZF_CACHE_MISSES : ZF_CACHE_JOINS, 1);
	waiter->next = load->waiters;
	load->waiters = waiter;
	return load->is_in_pool ? ZF_AWAITS_DECODING : ZF_AWAITS_STORE;
}

uint64_t zf_loader_prefetch(ZfLoader *loader, const ZfArray *array, uint64_t chunk, ZfGoal goal,
                            uid_t user)
{
	ZF_LOCK_SCOPE(&loader->lock);
	ZfBlockId id = { array, chunk };
	ZfLoad *load = find_locked(loader, id);

	if (load ? load->goal >= goal : is_at_hand(loader, id))
		return 0;
	if (load) {
		load->goal = goal;
		return array->chunk_bytes;
	}

	bool is_fetched = is_at_hand(loader, (ZfBlockId){ array, chunk, ZF_STORED });

	if (is_fetched && goal == ZF_FETCH)
		return 0;
	zf_stats_add(loader->services.stats, ZF_PREFETCH_CHUNKS, !is_fetched);
	load = add_load_locked(loader, array, id, goal, false, user);
	load->is_prefetch = !is_fetched;
	start_locked(loader, load);
	return goal == ZF_FETCH ? zf_hints_stored_size(loader->hints, array) : array->chunk_bytes;
}

static void release_locked(ZfLoader *loader, ZfLoad *load)
{
	if (load->is_reserved)
		zf_scheduler_end_ticket(loader->scheduler, &load->ticket);
	load->is_reserved = false;
}

static bool needs_other_separator_locked(ZfLoader *loader, ZfLoad *load)
{
	if (!load->array->separator_is_assumed || load->fetched.error || load->fetched.bytes ||
	    load->separator == '/' || zf_hints_separator(loader->hints, load->array) == '.')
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
	load->is_in_pool = false;
	load->origin = ZF_FROM_STORE;
	release_locked(loader, load);
	start_locked(loader, load);
}

static void remove_locked(ZfLoader *loader, ZfLoad *load)
{
	release_locked(loader, load);
	g_hash_table_remove(loader->loads, &load->id);
	zf_load_free(load);
}

static void end_activity(ZfLoader *loader)
{
	ZF_LOCK_SCOPE(&loader->lock);

	if (--loader->active == 0)
		g_cond_signal(&loader->drained);
}

/* Starts the load over, or has it decoded; or else returns the stored form that is its goal. */
static ZfBlock *route(ZfLoader *loader, ZfLoad *load)
{
	ZF_LOCK_SCOPE(&loader->lock);

	if (load->fetched.bytes && !zf_load_is_index(load))
		zf_hints_note_chunk(loader->hints, load->array, load->separator,
		                    g_bytes_get_size(load->fetched.bytes));
	if (has_changed_locked(loader, load) || needs_other_separator_locked(loader, load)) {
		restart_locked(loader, load);
		return NULL;
	}

	ZfBlock *compressed = load->goal == ZF_FETCH ? zf_load_compressed(load) : NULL;

	if (!compressed)
		push_load_locked(loader, load);
	return compressed;
}

/* The goal may change while the cache makes room. */
static void keep_compressed(ZfLoader *loader, ZfLoad *load, ZfBlock *compressed)
{
	zf_load_keep_prefetched(loader->cache, compressed);

	ZF_LOCK_SCOPE(&loader->lock);

	if (load->goal != ZF_FETCH) {
		restart_locked(loader, load);
		return;
	}
	remove_locked(loader, load);
	loader->active--;
}

static void dispatch(ZfLoader *loader);

/* A stopped store fails a fetch within the call, so to dispatch after a failure would recurse. */
static void end_request(Request *request, bool has_failed)
{
	ZfLoader *loader = request->loader;

	g_mutex_lock(&loader->lock);
	zf_scheduler_end_request(loader->scheduler, request->loads);
	g_mutex_unlock(&loader->lock);
	ZF_EACH (ZfLoad, load, request->loads) {
		g_autoptr(ZfBlock) compressed = route(loader, load);

		if (compressed)
			keep_compressed(loader, load, compressed);
	}
	g_ptr_array_unref(request->loads);
	g_free(request);
	if (!has_failed && loader->plugs == 0)
		dispatch(loader);
	end_activity(loader);
}

static void on_fetched(ZfFetched *fetched, void *context)
{
	Request *request = context;

	zf_loads_share((ZfLoad **)request->loads->pdata, request->loads->len, fetched,
	               request->loader->services.users);
	end_request(request, zf_error_is(fetched->error, FAILED));
}

static void relay_request(void *data, void *context)
{
	Request *request = data;
	ZfLoader *loader = context;

	zf_relay_fetch(&loader->relay, (ZfLoad **)request->loads->pdata, request->loads->len);
	end_request(request, false);
}

static Request *next_request(ZfLoader *loader)
{
	ZfPace pace = zf_store_pace(loader->services.store);
	ZF_LOCK_SCOPE(&loader->lock);
	Request request = { loader, zf_scheduler_next(loader->scheduler, pace) };

	if (!request.loads)
		return NULL;
	loader->active++;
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
		remove_locked(loader, load);
	}
	return waiters;
}

/* A kept copy may have been spoilt before it was kept, or overwritten in the spill file since. */
static bool download_instead(ZfLoader *loader, ZfLoad *load)
{
	if (load->origin == ZF_FROM_STORE)
		return false;
	zf_cache_drop(loader->cache, zf_load_stored_id(load), NULL);
	zf_spill_drop(loader->spill, zf_load_stored_id(load));

	ZF_LOCK_SCOPE(&loader->lock);

	load->must_download = true;
	restart_locked(loader, load);
	return true;
}

/* False if the codec cannot decode just that, or if other readers have come meanwhile. */
static bool deliver_part(ZfLoader *loader, ZfLoad *load, ZfBlock *compressed)
{
	g_mutex_lock(&loader->lock);
	ZfSpan span = zf_load_wanted_span(load);
	g_mutex_unlock(&loader->lock);

	g_autoptr(ZfBlock) part = compressed || load->origin == ZF_FROM_MEMORY
	                                  ? zf_load_decode_part(load, span, &loader->services)
	                                  : NULL;
	ZfWaiter *waiters = NULL;

	if (!part)
		return false;
	zf_load_keep_decoded(load, loader->cache, loader->services.stats, NULL, compressed);
	g_mutex_lock(&loader->lock);

	ZfSpan now = zf_load_wanted_span(load);

	if (now.offset == span.offset && now.size == span.size) {
		waiters = load->waiters;
		remove_locked(loader, load);
	}
	g_mutex_unlock(&loader->lock);
	zf_waiters_deliver(waiters, part, NULL);
	return waiters != NULL;
}

static void decode_and_deliver(ZfLoader *loader, ZfLoad *load)
{
	if (load->origin == ZF_FROM_SPILL)
		load->fetched.bytes = zf_spill_get(loader->spill, zf_load_stored_id(load),
		                                   loader->services.memory);

	bool is_lost = load->origin == ZF_FROM_SPILL && !load->fetched.bytes;
	g_autoptr(ZfBlock) compressed = zf_load_compressed(load);

	if (load->goal == ZF_DECODE_ONCE && deliver_part(loader, load, compressed)) {
		end_activity(loader);
		return;
	}

	g_autoptr(ZfBlock) block = is_lost ? NULL : zf_load_decode(load, &loader->services);

	if (!block && download_instead(loader, load))
		return;

	g_autoptr(GError) error = block ? NULL : g_error_copy(load->fetched.error);

	if (block)
		zf_load_keep_decoded(load, loader->cache, loader->services.stats, block,
		                     compressed);

	ZfWaiter *waiter = retire(loader, load, block);

	if (block && waiter)
		zf_cache_use_prefetched(loader->cache, block->id);
	zf_waiters_deliver(waiter, block, error);
	end_activity(loader);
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
	zf_hints_forget(loader->hints, owners);
	return true;
}

static void run_task(void *load, void *context)
{
	ZfLoader *loader = context;

	decode_and_deliver(loader, load);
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
	loader->hints = zf_hints_new();
	loader->pool =
	        g_thread_pool_new(run_task, loader, (int)MAX(services->cores, 2), true, NULL);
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
	zf_hints_free(loader->hints);
	zf_scheduler_free(loader->scheduler);
	g_cond_clear(&loader->drained);
	g_mutex_clear(&loader->lock);
	g_free(loader);
}
