#include "zarrfs/cache/cache.h"

#include "zarrfs/base/util.h"

#define ENTRY_COST 512 /* the entry, its block and their share of the table */
#define MOST_CONSUMED (32 * ZF_MIB)
#define LEAVING ZF_LRU_CLASSES

/* How slowly each class ages. */
static const uint64_t patience[ZF_LRU_CLASSES] = {
	[ZF_COMPRESSED] = 1,  [ZF_CONSUMED] = 1, [ZF_USED] = 16,
	[ZF_PREFETCHED] = 64, [ZF_REUSED] = 256,
};

typedef struct {
	ZfBlock *block;
	ZfLruClass lru_class;
	uint64_t touched, reader;
	GList link;
} Entry;

struct ZfCache {
	ZfMemory *memory;
	ZfSpill *spill;
	ZfStats *stats;

	GMutex lock;
	GHashTable *entries;
	GQueue queues[ZF_LRU_CLASSES]; /* oldest first */
	uint64_t clock;                /* bytes ever inserted */
	uint64_t consumed;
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
	cache->consumed -= entry->lru_class == ZF_CONSUMED ? size_of(entry) : 0;
	g_queue_unlink(&cache->queues[entry->lru_class], &entry->link);
	entry->lru_class = LEAVING;
}

static void enqueue_locked(ZfCache *cache, Entry *entry, ZfLruClass lru_class)
{
	cache->consumed += lru_class == ZF_CONSUMED ? size_of(entry) : 0;
	entry->lru_class = lru_class;
	entry->touched = cache->clock;
	g_queue_push_tail_link(&cache->queues[lru_class], &entry->link);
}

static Entry *choose_victim(ZfCache *cache)
{
	ZF_LOCK_SCOPE(&cache->lock);
	Entry *victim = NULL;
	uint64_t greatest_age = 0;

	for (ZfLruClass lru_class = 0; lru_class < ZF_LRU_CLASSES; lru_class++) {
		Entry *oldest = g_queue_peek_head(&cache->queues[lru_class]);
		uint64_t age = oldest ? (cache->clock - oldest->touched) / patience[lru_class] : 0;

		if (oldest && (!victim || age > greatest_age)) {
			victim = oldest;
			greatest_age = age;
		}
	}
	if (victim) {
		zf_stats_add(cache->stats, ZF_CACHE_EVICTIONS, 1);
		zf_stats_add(cache->stats, ZF_PREFETCH_WASTED, victim->lru_class == ZF_PREFETCHED);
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
	for (ZfLruClass lru_class = 0; lru_class < ZF_LRU_CLASSES; lru_class++)
		while ((link = g_queue_pop_head_link(&cache->queues[lru_class])))
			free_entry(cache, link->data);
	g_mutex_clear(&cache->lock);
	g_free(cache);
}

/* One pass over a block takes many reads. Coming back is what happens after all of it was read. */
static void touch_locked(ZfCache *cache, Entry *entry, uint64_t reader)
{
	bool is_back = entry->block->unread <= 0 ||
	               (entry->reader != reader && entry->reader != ZF_NO_READER);
	ZfLruClass lru_class = entry->lru_class == ZF_REUSED || is_back ? ZF_REUSED : ZF_USED;

	if (entry->block->id.form == ZF_STORED && !entry->block->was_decoded)
		lru_class = ZF_USED; /* the use of a prefetch is counted once it is decoded */
	else
		zf_stats_add(cache->stats, ZF_PREFETCH_USED, entry->lru_class == ZF_PREFETCHED);
	entry->reader = reader;
	unqueue_locked(cache, entry);
	enqueue_locked(cache, entry, lru_class);
}

ZfBlock *zf_cache_lookup(ZfCache *cache, ZfBlockId id, uint64_t reader)
{
	ZF_LOCK_SCOPE(&cache->lock);
	Entry *entry = g_hash_table_lookup(cache->entries, &id);

	if (entry && entry->lru_class != LEAVING)
		touch_locked(cache, entry, reader);
	return entry ? zf_block_ref(entry->block) : NULL;
}

void zf_cache_use_prefetched(ZfCache *cache, ZfBlockId id)
{
	ZF_LOCK_SCOPE(&cache->lock);
	Entry *entry = g_hash_table_lookup(cache->entries, &id);

	if (entry && entry->lru_class == ZF_PREFETCHED)
		touch_locked(cache, entry, ZF_NO_READER);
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
	if (entry->lru_class == LEAVING)
		return NULL;
	unqueue_locked(cache, entry);
	return entry;
}

static Entry *take_excess_consumed(ZfCache *cache)
{
	ZF_LOCK_SCOPE(&cache->lock);

	return cache->consumed > MOST_CONSUMED
	               ? remove_locked(cache, g_queue_peek_head(&cache->queues[ZF_CONSUMED]))
	               : NULL;
}

static void drop_excess_consumed(ZfCache *cache)
{
	Entry *entry;

	while ((entry = take_excess_consumed(cache)))
		free_entry(cache, entry);
}

void zf_cache_insert(ZfCache *cache, ZfBlock *block, ZfLruClass lru_class)
{
	Entry *entry = g_new(Entry, 1);

	*entry = (Entry){ zf_block_ref(block), .reader = ZF_NO_READER, .link.data = entry };
	zf_memory_charge(cache->memory, ENTRY_COST);
	g_mutex_lock(&cache->lock);

	Entry *replaced = remove_locked(cache, g_hash_table_lookup(cache->entries, &block->id));

	cache->clock += size_of(entry);
	g_hash_table_insert(cache->entries, &block->id, entry);
	enqueue_locked(cache, entry, lru_class);
	g_mutex_unlock(&cache->lock);
	if (replaced)
		free_entry(cache, replaced);
	if (lru_class == ZF_CONSUMED)
		drop_excess_consumed(cache);
}

void zf_cache_consume(ZfCache *cache, ZfBlockId id)
{
	g_mutex_lock(&cache->lock);

	Entry *entry = g_hash_table_lookup(cache->entries, &id);
	Entry *compressed =
	        g_hash_table_lookup(cache->entries, &(ZfBlockId){ id.owner, id.number, ZF_STORED });

	if (entry && entry->lru_class == ZF_USED && compressed &&
	    compressed->lru_class != LEAVING) {
		ZfLruClass lru_class = MAX(compressed->lru_class, ZF_USED);

		unqueue_locked(cache, entry);
		enqueue_locked(cache, entry, ZF_CONSUMED);
		unqueue_locked(cache, compressed);
		enqueue_locked(cache, compressed, lru_class);
		compressed->block->unread = 0;
	}
	g_mutex_unlock(&cache->lock);
	drop_excess_consumed(cache);
}

void zf_cache_drop(ZfCache *cache, ZfBlockId id, const char *version)
{
	g_mutex_lock(&cache->lock);

	Entry *entry = g_hash_table_lookup(cache->entries, &id);

	entry = entry && g_strcmp0(entry->block->version, version) == 0
	                ? remove_locked(cache, entry)
	                : NULL;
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
		is_clean &= entry->lru_class != LEAVING;
		if (entry->lru_class != LEAVING) {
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
