#include "zarrfs/cache/cache.h"

#include "zarrfs/base/util.h"

#define ENTRY_COST 512 /* the entry, its block and their share of the table */
#define MOST_SPENT (64 * ZF_MIB)
#define LEAVING ZF_STANDINGS

/* How slowly each standing ages. */
static const uint64_t patience[ZF_STANDINGS] = {
	[ZF_SPARE] = 1, [ZF_SPENT] = 1, [ZF_USED] = 16, [ZF_PREFETCHED] = 64, [ZF_REUSED] = 256,
};

typedef struct {
	ZfBlock *block;
	ZfStanding standing;
	uint64_t touched, reader;
	GList link;
} Entry;

struct ZfCache {
	ZfMemory *memory;
	ZfSpill *spill;
	ZfStats *stats;

	GMutex lock;
	GHashTable *entries;
	GQueue queues[ZF_STANDINGS]; /* oldest first */
	uint64_t clock;              /* bytes ever inserted */
	uint64_t spent;
};

static void free_entry(ZfCache *cache, Entry *entry)
{
	zf_block_unref(entry->block);
	g_free(entry);
	zf_memory_refund(cache->memory, ENTRY_COST);
}

static uint64_t size_of(const Entry *entry)
{
	return ENTRY_COST + (entry->block->bytes ? g_bytes_get_size(entry->block->bytes) : 0);
}

static void unqueue_locked(ZfCache *cache, Entry *entry)
{
	cache->spent -= entry->standing == ZF_SPENT ? size_of(entry) : 0;
	g_queue_unlink(&cache->queues[entry->standing], &entry->link);
	entry->standing = LEAVING;
}

static void enqueue_locked(ZfCache *cache, Entry *entry, ZfStanding standing)
{
	cache->spent += standing == ZF_SPENT ? size_of(entry) : 0;
	entry->standing = standing;
	entry->touched = cache->clock;
	g_queue_push_tail_link(&cache->queues[standing], &entry->link);
}

static Entry *choose_victim(ZfCache *cache)
{
	ZF_LOCK_SCOPE(&cache->lock);
	Entry *victim = NULL;
	uint64_t greatest_age = 0;

	for (ZfStanding standing = 0; standing < ZF_STANDINGS; standing++) {
		Entry *oldest = g_queue_peek_head(&cache->queues[standing]);
		uint64_t age = oldest ? (cache->clock - oldest->touched) / patience[standing] : 0;

		if (oldest && (!victim || age > greatest_age)) {
			victim = oldest;
			greatest_age = age;
		}
	}
	if (victim) {
		zf_stats_add(cache->stats, ZF_CACHE_EVICTIONS, 1);
		zf_stats_add(cache->stats, ZF_PREFETCH_WASTED, victim->standing == ZF_PREFETCHED);
		unqueue_locked(cache, victim);
	}
	return victim;
}

/* A block stays in the table while it is spilled, so that there is no moment when it is nowhere. */
static bool evict(void *context)
{
	ZfCache *cache = context;
	Entry *victim = choose_victim(cache);

	if (!victim)
		return false;
	if (victim->block->bytes && victim->block->unread > 0)
		zf_spill_put(cache->spill, victim->block);
	g_mutex_lock(&cache->lock);
	if (g_hash_table_lookup(cache->entries, &victim->block->id) == victim)
		g_hash_table_remove(cache->entries, &victim->block->id);
	g_mutex_unlock(&cache->lock);
	free_entry(cache, victim);
	return true;
}

ZfCache *zf_cache_new(ZfMemory *memory, ZfSpill *spill, ZfStats *stats)
{
	ZfCache *cache = g_new(ZfCache, 1);

	*cache = (ZfCache){ memory, spill, stats };
	cache->entries = g_hash_table_new(zf_block_id_hash, zf_block_id_equal);
	g_mutex_init(&cache->lock);
	zf_memory_set_reclaim(memory, evict, cache);
	return cache;
}

void zf_cache_free(ZfCache *cache)
{
	GList *link;

	zf_memory_set_reclaim(cache->memory, NULL, NULL);
	g_hash_table_destroy(cache->entries);
	for (ZfStanding standing = 0; standing < ZF_STANDINGS; standing++)
		while ((link = g_queue_pop_head_link(&cache->queues[standing])))
			free_entry(cache, link->data);
	g_mutex_clear(&cache->lock);
	g_free(cache);
}

/* One pass over a block takes many reads. Coming back is what happens after all of it was read. */
static void touch_locked(ZfCache *cache, Entry *entry, uint64_t reader)
{
	bool is_back = entry->block->unread <= 0 ||
	               (entry->reader != reader && entry->reader != ZF_NO_READER);
	ZfStanding standing = entry->standing == ZF_REUSED || is_back ? ZF_REUSED : ZF_USED;

	zf_stats_add(cache->stats, ZF_PREFETCH_USED, entry->standing == ZF_PREFETCHED);
	entry->reader = reader;
	unqueue_locked(cache, entry);
	enqueue_locked(cache, entry, standing);
}

ZfBlock *zf_cache_lookup(ZfCache *cache, ZfBlockId id, uint64_t reader)
{
	ZF_LOCK_SCOPE(&cache->lock);
	Entry *entry = g_hash_table_lookup(cache->entries, &id);

	if (entry && entry->standing != LEAVING)
		touch_locked(cache, entry, reader);
	return entry ? zf_block_ref(entry->block) : NULL;
}

void zf_cache_touch(ZfCache *cache, ZfBlockId id)
{
	ZfBlock *block = zf_cache_lookup(cache, id, ZF_NO_READER);

	g_clear_pointer(&block, zf_block_unref);
}

bool zf_cache_has(ZfCache *cache, ZfBlockId id)
{
	ZF_LOCK_SCOPE(&cache->lock);

	return g_hash_table_contains(cache->entries, &id);
}

/* Returns the entry for the caller to free, unless an eviction already owns it. */
static Entry *remove_locked(ZfCache *cache, Entry *entry)
{
	if (!entry)
		return NULL;
	g_hash_table_remove(cache->entries, &entry->block->id);
	if (entry->standing == LEAVING)
		return NULL;
	unqueue_locked(cache, entry);
	return entry;
}

void zf_cache_insert(ZfCache *cache, ZfBlock *block, ZfStanding standing)
{
	Entry *entry = g_new(Entry, 1);

	*entry = (Entry){ zf_block_ref(block), .reader = ZF_NO_READER, .link.data = entry };
	zf_memory_charge(cache->memory, ENTRY_COST);
	g_mutex_lock(&cache->lock);

	Entry *replaced = remove_locked(cache, g_hash_table_lookup(cache->entries, &block->id));

	cache->clock += size_of(entry);
	g_hash_table_insert(cache->entries, &block->id, entry);
	enqueue_locked(cache, entry, standing);
	g_mutex_unlock(&cache->lock);
	if (replaced)
		free_entry(cache, replaced);
}

static Entry *take_excess_spent(ZfCache *cache)
{
	ZF_LOCK_SCOPE(&cache->lock);

	return cache->spent > MOST_SPENT
	               ? remove_locked(cache, g_queue_peek_head(&cache->queues[ZF_SPENT]))
	               : NULL;
}

void zf_cache_spend(ZfCache *cache, ZfBlockId id)
{
	g_mutex_lock(&cache->lock);

	Entry *entry = g_hash_table_lookup(cache->entries, &id);
	Entry *spare =
	        g_hash_table_lookup(cache->entries, &(ZfBlockId){ id.owner, id.number, ZF_STORED });

	if (entry && entry->standing == ZF_USED && spare && spare->standing != LEAVING) {
		ZfStanding standing = MAX(spare->standing, ZF_USED);

		unqueue_locked(cache, entry);
		enqueue_locked(cache, entry, ZF_SPENT);
		unqueue_locked(cache, spare);
		enqueue_locked(cache, spare, standing);
	}
	g_mutex_unlock(&cache->lock);
	while ((entry = take_excess_spent(cache)))
		free_entry(cache, entry);
}

void zf_cache_drop(ZfCache *cache, ZfBlockId id, const char *version)
{
	g_mutex_lock(&cache->lock);

	Entry *entry = g_hash_table_lookup(cache->entries, &id);

	entry = entry && zf_is(entry->block->version, version) ? remove_locked(cache, entry) : NULL;
	g_mutex_unlock(&cache->lock);
	if (entry)
		free_entry(cache, entry);
}

bool zf_cache_forget(ZfCache *cache, GHashTable *owners)
{
	g_autoptr(GPtrArray) dropped = g_ptr_array_new();
	bool is_clean = true;
	GHashTableIter each;
	void *value;

	g_mutex_lock(&cache->lock);
	for (g_hash_table_iter_init(&each, cache->entries);
	     g_hash_table_iter_next(&each, NULL, &value);) {
		Entry *entry = value;

		if (!g_hash_table_contains(owners, entry->block->id.owner))
			continue;
		is_clean &= entry->standing != LEAVING;
		if (entry->standing != LEAVING) {
			unqueue_locked(cache, entry);
			g_hash_table_iter_remove(&each);
			g_ptr_array_add(dropped, entry);
		}
	}
	g_mutex_unlock(&cache->lock);
	ZF_EACH (Entry, entry, dropped)
		free_entry(cache, entry);
	zf_spill_forget(cache->spill, owners);
	return is_clean;
}
