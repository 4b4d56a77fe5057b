#include "zarrfs/engine/load_table.h"

#include "zarrfs/base/error.h"
#include "zarrfs/engine/load_cache.h"
#include "zarrfs/engine/presence.h"

/* The kernel repeats a failed read at once, and should not wait out the timeout twice. */
#define FAILURE_MEMORY G_TIME_SPAN_SECOND
#define MAX_RESTARTS 3 /* on objects that are replaced in mid-read */

void zf_load_table_init(ZfLoadTable *table)
{
	table->loads =
	        g_hash_table_new_full(zf_block_id_hash, zf_block_id_equal, NULL, zf_load_free);
}

void zf_load_table_clear(ZfLoadTable *table)
{
	g_queue_clear(&table->failures);
	g_hash_table_destroy(table->loads);
}

ZfLoad *zf_load_table_find(ZfLoadTable *table, ZfBlockId id)
{
	ZfLoad *oldest;

	while ((oldest = g_queue_peek_head(&table->failures)) &&
	       g_get_monotonic_time() > oldest->failed_at + FAILURE_MEMORY) {
		g_queue_pop_head(&table->failures);
		g_hash_table_remove(table->loads, &oldest->id);
	}
	return g_hash_table_lookup(table->loads, &id);
}

bool zf_load_table_has_block(const ZfLoadTable *table, ZfBlockId id)
{
	return zf_cache_has(table->cache, id) || zf_spill_has(table->spill, id);
}

static uint64_t mark_of(ZfBlockId id)
{
	return id.array.words[0] + id.generation + ((uint64_t)id.section << 32) +
	       id.number * UINT64_C(0x9E3779B97F4A7C15);
}

bool zf_load_table_was_downloaded(const ZfLoadTable *table, ZfBlockId id)
{
	return table->recent[zf_block_id_hash(&id) % ZF_RECENT_SLOTS] == mark_of(id);
}

static void queue_fetch(ZfLoadTable *table, ZfLoad *load)
{
	load->state = ZF_LOAD_QUEUED;
	zf_scheduler_add_fetch(table->scheduler, &load->entry);
}

void zf_load_table_queue_decoding(ZfLoadTable *table, ZfLoad *load)
{
	load->state = ZF_LOAD_ANSWERED;
	load->entry.cost = zf_load_decoding_cost(load);
	zf_scheduler_add_decoding(table->scheduler, &load->entry);
}

/* Where the chunk is now at hand as it is wanted, its waiters are only told to look again. */
static bool adopt(ZfLoadTable *table, ZfLoad *load, const char *version)
{
	if (!zf_cache_adopt(table->cache, load->id, version))
		return false;
	if (load->goal == ZF_FETCH || zf_cache_has(table->cache, load->id) ||
	    !zf_load_find_compressed(load, table->cache, table->spill))
		load->origin = ZF_ADOPTED;
	zf_load_table_queue_decoding(table, load);
	return true;
}

/* An index or a reference may have given the version already. Any other is asked of the store. */
static void queue_located(ZfLoadTable *table, ZfLoad *load)
{
	const ZfLocation *location = &load->entry.location;
	const char *known = location->content ? location->content : location->fetch.version;
	bool looks_back = table->looks_back && load->reuse == ZF_REUSE_ANY_GENERATION;

	if (looks_back && known && adopt(table, load, known))
		return;
	if (looks_back && !known && !location->reference)
		load->kept_version = zf_cache_kept_version(table->cache, load->id);
	if (load->kept_version)
		zf_load_ask_for_version(load, load->kept_version);
	queue_fetch(table, load);
}

static void await_index(ZfLoadTable *table, ZfLoad *load);

static void go_on(ZfLoadTable *table, ZfLoad *load, ZfLocated answer)
{
	if (answer == ZF_LOCATED)
		queue_located(table, load);
	else if (answer == ZF_NEEDS_INDEX)
		await_index(table, load);
	else
		zf_load_table_queue_decoding(table, load);
}

static void locate_by_index(ZfLoadTable *table, ZfLoad *load, const ZfBlock *index,
                            const GError *error)
{
	if (error)
		load->fetched.error = g_error_copy(error);
	go_on(table, load, error ? ZF_BAD_INDEX : zf_load_locate(load, index));
}

static void await_index(ZfLoadTable *table, ZfLoad *load)
{
	ZfBlockId id = load->entry.location.index;
	ZfLoad *pending = zf_load_table_find(table, id);
	g_autoptr(ZfBlock) index = pending ? NULL : zf_cache_lookup(table->cache, id, 0);

	if (index || (pending && pending->state == ZF_LOAD_FAILED)) {
		locate_by_index(table, load, index, index ? NULL : pending->fetched.error);
		return;
	}
	if (!pending) {
		pending = zf_load_new_index(load);
		zf_load_table_add(table, pending, load->entry.user, load->entry.reader);
	}
	zf_load_reinstate(pending);
	load->state = ZF_LOAD_AWAITS_INDEX;
	load->index = pending;
	g_queue_push_tail_link(&pending->dependants, &load->as_dependant);
}

/* Even one that is at hand is located, since a message about it needs its key. */
static void start(ZfLoadTable *table, ZfLoad *load)
{
	ZfLocated answer = zf_load_locate(load, NULL);

	if ((answer == ZF_LOCATED || answer == ZF_NEEDS_INDEX) && load->reuse != ZF_REUSE_NOTHING &&
	    zf_load_find_compressed(load, table->cache, table->spill))
		zf_load_table_queue_decoding(table, load);
	else
		go_on(table, load, answer);
}

/* A chunk that has to be downloaded again is evidently one that readers come back to. */
void zf_load_table_add(ZfLoadTable *table, ZfLoad *load, uid_t user, uint64_t reader)
{
	load->entry.user = user;
	load->entry.reader = reader;
	g_hash_table_insert(table->loads, &load->id, load);
	start(table, load);
	if (load->state == ZF_LOAD_ANSWERED)
		return;
	if (!load->id.is_index && zf_load_table_was_downloaded(table, load->id))
		load->is_revisited = true;
	if (load->table)
		load->table->sections_loaded++;
}

static void reset(ZfLoadTable *table, ZfLoad *load)
{
	zf_fetched_clear(&load->fetched);
	zf_scheduler_release(table->scheduler, &load->entry);
	load->origin = ZF_FROM_STORE;
}

void zf_load_table_restart(ZfLoadTable *table, ZfLoad *load)
{
	reset(table, load);
	start(table, load);
}

static void remove_load(ZfLoadTable *table, ZfLoad *load)
{
	zf_scheduler_release(table->scheduler, &load->entry);
	g_hash_table_remove(table->loads, &load->id);
}

/* A server that refuses the check may still give the whole object. A silent one fails the load. */
static bool take_check(ZfLoadTable *table, ZfLoad *load, const char *version)
{
	bool is_unchanged = load->fetched.bytes != NULL;
	bool is_doubted = zf_presence_doubt(load->array, &load->fetched) != ZF_NO_DOUBT;

	if (load->fetched.has_timed_out)
		return false;
	if (zf_locate_again(load->array, &load->entry.location, is_unchanged)) {
		reset(table, load);
		load->kept_version = g_strdup(version);
		queue_fetch(table, load);
		return true;
	}
	load->reuse = ZF_REUSE_OWN_GENERATION;
	reset(table, load);
	if (!is_unchanged || is_doubted || !adopt(table, load, version))
		start(table, load);
	return true;
}

/* A section is of the version of its table, so its readers decide how to go on. */
static bool has_changed(ZfLoadTable *table, ZfLoad *load)
{
	const ZfLocation *location = &load->entry.location;

	if (!zf_error_is(load->fetched.error, CHANGED) || load->table ||
	    load->restarts++ == MAX_RESTARTS)
		return false;
	if (location->fetch.version)
		zf_cache_drop(table->cache, zf_shard_index_id(load->array, location),
		              location->fetch.version);
	return true;
}

bool zf_load_table_take_answer(ZfLoadTable *table, ZfLoad *load)
{
	const ZfFetched *fetched = &load->fetched;
	g_autofree char *checked = g_steal_pointer(&load->kept_version);
	bool is_withdrawn = load->state == ZF_LOAD_WITHDRAWN;

	load->state = ZF_LOAD_ANSWERED;
	if (is_withdrawn && (!fetched->bytes || checked)) {
		remove_load(table, load);
		return true;
	}
	if (checked && !zf_error_is(fetched->error, CANCELLED))
		return take_check(table, load, checked);
	if (zf_error_is(fetched->error, CANCELLED) || has_changed(table, load)) {
		zf_load_table_restart(table, load);
		return true;
	}
	if (!fetched->error && load->origin != ZF_DECLINED &&
	    zf_locate_again(load->array, &load->entry.location, fetched->bytes != NULL)) {
		reset(table, load);
		queue_located(table, load);
		return true;
	}
	/* After a refresh, a reference may lead elsewhere in a file that has not changed. */
	if (load->entry.location.reference && !load->entry.location.content)
		load->fetched.is_checkable = false;
	if (fetched->bytes)
		table->recent[zf_block_id_hash(&load->id) % ZF_RECENT_SLOTS] = mark_of(load->id);
	if (!fetched->error && !load->id.is_index && load->id.section == 0)
		zf_locator_note_size(load->array,
		                     fetched->bytes ? g_bytes_get_size(fetched->bytes) : 0);
	return false;
}

/* A failed prefetch leaves no trace. */
void zf_load_table_retire(ZfLoadTable *table, ZfLoad *load, const ZfBlock *block)
{
	GQueue dependants = load->dependants;
	g_autoptr(GError) error = load->fetched.error ? g_error_copy(load->fetched.error) : NULL;

	g_queue_init(&load->dependants);
	if (error && load->entry.urgent) {
		zf_scheduler_release(table->scheduler, &load->entry);
		load->state = ZF_LOAD_FAILED;
		load->failed_at = g_get_monotonic_time();
		g_queue_push_tail(&table->failures, load);
	} else {
		remove_load(table, load);
	}
	while (dependants.head) {
		ZfLoad *chunk = g_queue_pop_head_link(&dependants)->data;

		if (block || error)
			locate_by_index(table, chunk, block, error);
		else
			await_index(table, chunk);
	}
}

/* One that has its bytes goes on into the cache. */
void zf_load_table_withdraw(ZfLoadTable *table, ZfLoad *load)
{
	if (load->waiters.head || load->dependants.head || load->predictor != ZF_NO_READER)
		return;
	if (load->state == ZF_LOAD_AWAITS_INDEX) {
		ZfLoad *index = load->index;

		g_queue_unlink(&index->dependants, &load->as_dependant);
		remove_load(table, load);
		zf_load_table_withdraw(table, index);
	} else if (load->state == ZF_LOAD_QUEUED) {
		remove_load(table, load);
	} else if (load->state == ZF_LOAD_FETCHING) {
		load->state = ZF_LOAD_WITHDRAWN;
		load->transfer->is_unwanted = --load->transfer->wanted == 0;
	}
}

/* An index goes with its last chunk, so only chunks are chosen. */
size_t zf_load_table_withdraw_those(ZfLoadTable *table, GHashTable *readers, GHashTable *arrays)
{
	g_autoptr(GPtrArray) chosen = g_ptr_array_new();
	GHashTableIter each;
	void *value;

	zf_load_table_find(table, (ZfBlockId){ 0 }); /* lets old failures go */
	for (g_hash_table_iter_init(&each, table->loads);
	     g_hash_table_iter_next(&each, NULL, &value);) {
		const ZfLoad *load = value;

		if (readers ? g_hash_table_contains(readers, GSIZE_TO_POINTER(load->predictor))
		            : g_hash_table_contains(arrays, load->array))
			g_ptr_array_add(chosen, load->id.is_index ? NULL : value);
	}
	for (size_t i = 0; i < chosen->len; i++) {
		ZfLoad *load = chosen->pdata[i];

		if (load) {
			load->predictor = ZF_NO_READER;
			zf_load_table_withdraw(table, load);
		}
	}
	return chosen->len;
}

void zf_load_reinstate(ZfLoad *load)
{
	if (load->state != ZF_LOAD_WITHDRAWN)
		return;
	load->state = ZF_LOAD_FETCHING;
	load->transfer->wanted++;
	load->transfer->is_unwanted = false;
}
