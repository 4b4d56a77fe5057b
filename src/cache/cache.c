#include "zarrfs/cache/cache.h"

#include "zarrfs/base/util.h"

#define ENTRY_COST 512 /* the entry, its block and their share of the table */
#define MOST_CONSUMED (32 * ZF_MIB)
#define LEAVING ZF_LRU_CLASSES
#define PARTITIONS 16

/* How slowly each class ages. */
static const uint64_t patience[ZF_LRU_CLASSES] = {
	[ZF_COMPRESSED] = 1,  [ZF_CONSUMED] = 1, [ZF_USED] = 16,
	[ZF_PREFETCHED] = 64, [ZF_REUSED] = 256,
};

typedef struct {
	ZfBlockRow row; /* first, so that the table's rows are entries */
	ZfBlock *block;
	struct Partition *partition;
	ZfLruClass lru_class;
	uint64_t touched, reader;
	GList link;
} Entry;

/* Some of the chunks, in all of their forms, so that readers of the others need not wait. */
typedef struct Partition {
	ZfCache *cache;
	_Atomic uint64_t oldest[ZF_LRU_CLASSES]; /* when each queue's head was touched, or 0 */

	GMutex lock;
	GHashTable *entries;
	GQueue queues[ZF_LRU_CLASSES]; /* oldest first */
} Partition;

struct ZfCache {
	ZfMemory *memory;
	ZfSpill *spill;
	ZfStats *stats;
	_Atomic uint64_t clock; /* bytes ever inserted, and one for each touch */
	_Atomic uint64_t consumed;
	Partition partitions[PARTITIONS];
};

static Partition *partition_of(ZfCache *cache, ZfBlockId id)
{
	ZfBlockId stored = zf_block_id_in_form(id, ZF_STORED);

	return &cache->partitions[zf_block_id_hash(&stored) % PARTITIONS];
}

static Entry *find_locked(Partition *partition, ZfBlockId id)
{
	return (Entry *)zf_block_table_find(partition->entries, id);
}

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

static void publish_oldest_locked(Partition *partition, ZfLruClass lru_class)
{
	const Entry *head = g_queue_peek_head(&partition->queues[lru_class]);

	atomic_store_explicit(&partition->oldest[lru_class], head ? head->touched : 0,
	                      memory_order_relaxed);
}

static void unqueue_locked(Partition *partition, Entry *entry)
{
	if (entry->lru_class == ZF_CONSUMED)
		partition->cache->consumed -= size_of(entry);
	g_queue_unlink(&partition->queues[entry->lru_class], &entry->link);
	publish_oldest_locked(partition, entry->lru_class);
	entry->lru_class = LEAVING;
}

static void enqueue_locked(Partition *partition, Entry *entry, ZfLruClass lru_class)
{
	if (lru_class == ZF_CONSUMED)
		partition->cache->consumed += size_of(entry);
	entry->lru_class = lru_class;
	entry->touched = ++partition->cache->clock;
	g_queue_push_tail_link(&partition->queues[lru_class], &entry->link);
	publish_oldest_locked(partition, lru_class);
}

static void requeue_locked(Partition *partition, Entry *entry, ZfLruClass lru_class)
{
	unqueue_locked(partition, entry);
	enqueue_locked(partition, entry, lru_class);
}

/* The partition with the oldest block of a class, and when that was touched. */
static Partition *find_oldest(ZfCache *cache, ZfLruClass lru_class, uint64_t *touched)
{
	Partition *found = NULL;

	for (size_t i = 0; i < PARTITIONS; i++) {
		uint64_t own = cache->partitions[i].oldest[lru_class];

		if (own && (!found || own < *touched)) {
			found = &cache->partitions[i];
			*touched = own;
		}
	}
	return found;
}

static Partition *choose_victims_queue(ZfCache *cache, ZfLruClass *chosen)
{
	Partition *victim = NULL;
	uint64_t greatest_age = 0, touched = 0;

	for (ZfLruClass lru_class = 0; lru_class < ZF_LRU_CLASSES; lru_class++) {
		Partition *partition = find_oldest(cache, lru_class, &touched);
		uint64_t age = (cache->clock - touched) / patience[lru_class];

		if (partition && (!victim || age > greatest_age)) {
			victim = partition;
			greatest_age = age;
			*chosen = lru_class;
		}
	}
	return victim;
}

static Entry *unqueue_head(Partition *partition, ZfLruClass lru_class)
{
	ZF_LOCK_SCOPE(&partition->lock);
	Entry *head = g_queue_peek_head(&partition->queues[lru_class]);

	if (head)
		unqueue_locked(partition, head);
	return head;
}

/*
 * Of an entry that is in no queue. It may have been replaced since, or adopted while it was written
 * to the spill file.
 */
static void finish_eviction(Entry *entry)
{
	Partition *partition = entry->partition;
	ZfBlockId id = entry->row.id;

	g_mutex_lock(&partition->lock);
	for (size_t i = ZF_MOST_ADOPTERS; i-- > 0;) {
		id.generation = entry->row.adopters[i];
		if (id.generation)
			zf_spill_adopt(partition->cache->spill, id, entry->row.version);
	}
	zf_block_table_remove(partition->entries, &entry->row);
	g_mutex_unlock(&partition->lock);
	free_entry(partition->cache, entry);
}

static void on_spilled(void *context)
{
	Entry *entry = context;
	ZfMemory *memory = entry->partition->cache->memory;
	ssize_t size = (ssize_t)size_of(entry);

	finish_eviction(entry);
	zf_memory_note_leaving(memory, -size);
}

static bool is_worth_spilling(const ZfBlock *block, ZfLruClass lru_class)
{
	return block->bytes && block->unread > 0 &&
	       (block->is_revisited || lru_class == ZF_PREFETCHED);
}

/* A block stays in the table while it is spilled, so that there is no moment when it is nowhere. */
static bool evict(void *context)
{
	ZfCache *cache = context;
	ZfLruClass lru_class = 0;
	Partition *partition = choose_victims_queue(cache, &lru_class);
	Entry *victim = partition ? unqueue_head(partition, lru_class) : NULL;

	if (!victim)
		return partition != NULL; /* another thread was first */
	zf_stats_add(cache->stats, ZF_CACHE_EVICTIONS, 1);
	zf_stats_add(cache->stats, ZF_PREFETCH_WASTED, lru_class == ZF_PREFETCHED);
	if (is_worth_spilling(victim->block, lru_class)) {
		ZfBlockRow row = { .id = victim->row.id, .version = victim->row.version };

		zf_memory_note_leaving(cache->memory, (ssize_t)size_of(victim));
		zf_spill_put(cache->spill, &row, victim->block, on_spilled, victim);
	} else {
		finish_eviction(victim);
	}
	return true;
}

ZfCache *zf_cache_new(ZfMemory *memory, ZfSpill *spill, ZfStats *stats)
{
	ZfCache *cache = g_new(ZfCache, 1);

	*cache = (ZfCache){ .memory = memory, .spill = spill, .stats = stats };
	for (size_t i = 0; i < PARTITIONS; i++) {
		Partition *partition = &cache->partitions[i];

		partition->cache = cache;
		partition->entries = zf_block_table_new();
		g_mutex_init(&partition->lock);
	}
	zf_memory_set_reclaim(memory, evict, cache);
	return cache;
}

static void clear_partition(Partition *partition)
{
	GList *link;

	g_hash_table_destroy(partition->entries);
	for (ZfLruClass lru_class = 0; lru_class < ZF_LRU_CLASSES; lru_class++)
		while ((link = g_queue_pop_head_link(&partition->queues[lru_class])))
			free_entry(partition->cache, link->data);
	g_mutex_clear(&partition->lock);
}

void zf_cache_free(ZfCache *cache)
{
	zf_spill_flush(cache->spill);
	zf_memory_set_reclaim(cache->memory, NULL, NULL);
	for (size_t i = 0; i < PARTITIONS; i++)
		clear_partition(&cache->partitions[i]);
	g_free(cache);
}

/* One pass over a block takes many reads. Coming back is what happens after all of it was read. */
static void touch_locked(Partition *partition, Entry *entry, uint64_t reader)
{
	bool is_back = entry->block->unread <= 0 ||
	               (entry->reader != reader && entry->reader != ZF_NO_READER);
	ZfLruClass lru_class = entry->lru_class == ZF_REUSED || is_back ? ZF_REUSED : ZF_USED;

	if (entry->block->id.form == ZF_STORED && !entry->block->was_decoded)
		lru_class = ZF_USED; /* the use of a prefetch is counted once it is decoded */
	else if (entry->lru_class == ZF_PREFETCHED)
		zf_stats_add(partition->cache->stats, ZF_PREFETCH_USED, 1);
	entry->reader = reader;
	requeue_locked(partition, entry, lru_class);
}

ZfBlock *zf_cache_lookup(ZfCache *cache, ZfBlockId id, uint64_t reader)
{
	Partition *partition = partition_of(cache, id);
	ZF_LOCK_SCOPE(&partition->lock);
	Entry *entry = find_locked(partition, id);

	if (entry && entry->lru_class != LEAVING)
		touch_locked(partition, entry, reader);
	return entry ? zf_block_ref(entry->block) : NULL;
}

void zf_cache_use_prefetched(ZfCache *cache, ZfBlockId id)
{
	Partition *partition = partition_of(cache, id);
	ZF_LOCK_SCOPE(&partition->lock);
	Entry *entry = find_locked(partition, id);

	if (entry && entry->lru_class == ZF_PREFETCHED)
		touch_locked(partition, entry, ZF_NO_READER);
}

bool zf_cache_has(ZfCache *cache, ZfBlockId id)
{
	Partition *partition = partition_of(cache, id);
	ZF_LOCK_SCOPE(&partition->lock);

	return find_locked(partition, id) != NULL;
}

/* Returns the entry for the caller to free, unless an eviction already owns it. */
static Entry *remove_locked(Partition *partition, Entry *entry)
{
	if (!entry)
		return NULL;
	zf_block_table_remove(partition->entries, &entry->row);
	if (entry->lru_class == LEAVING)
		return NULL;
	unqueue_locked(partition, entry);
	return entry;
}

static void drop_excess_consumed(ZfCache *cache)
{
	while (cache->consumed > MOST_CONSUMED) {
		Partition *partition = find_oldest(cache, ZF_CONSUMED, &(uint64_t){ 0 });
		Entry *entry = partition ? unqueue_head(partition, ZF_CONSUMED) : NULL;

		if (!entry)
			return;
		finish_eviction(entry);
	}
}

void zf_cache_insert(ZfCache *cache, ZfBlock *block, ZfLruClass lru_class)
{
	Partition *partition = partition_of(cache, block->id);
	Entry *entry = g_new(Entry, 1);

	*entry = (Entry){ .row = { .id = block->id,
		                   .version = block->is_checkable ? block->version : NULL },
		          .block = zf_block_ref(block),
		          .partition = partition,
		          .reader = ZF_NO_READER,
		          .link.data = entry };
	zf_memory_charge(cache->memory, ENTRY_COST);
	g_mutex_lock(&partition->lock);

	Entry *replaced = remove_locked(partition, find_locked(partition, block->id));

	cache->clock += size_of(entry);
	zf_block_table_add(partition->entries, &entry->row);
	enqueue_locked(partition, entry, lru_class);
	g_mutex_unlock(&partition->lock);
	if (replaced)
		free_entry(cache, replaced);
	if (lru_class == ZF_CONSUMED)
		drop_excess_consumed(cache);
}

static void consume(ZfCache *cache, ZfBlockId id)
{
	Partition *partition = partition_of(cache, id);
	ZfBlockId stored = zf_block_id_in_form(id, ZF_STORED);

	g_mutex_lock(&partition->lock);

	Entry *entry = find_locked(partition, id);
	Entry *compressed = find_locked(partition, stored);

	if (entry && entry->lru_class == ZF_USED && compressed &&
	    compressed->lru_class != LEAVING) {
		requeue_locked(partition, entry, ZF_CONSUMED);
		requeue_locked(partition, compressed, MAX(compressed->lru_class, ZF_USED));
		compressed->block->unread = 0;
	}
	g_mutex_unlock(&partition->lock);
	drop_excess_consumed(cache);
}

/* Whoever takes the first piece again has started over: one half read twice is not the whole. */
void zf_cache_note_read(ZfCache *cache, ZfBlock *block, uint64_t offset, uint64_t bytes)
{
	uint64_t first = UINT64_MAX;

	if (!atomic_compare_exchange_strong(&block->first_taken, &first, offset) &&
	    first == offset && block->unread > 0)
		block->unread = block->first_unread;
	if (atomic_fetch_sub(&block->unread, (int64_t)bytes) <= (int64_t)bytes)
		consume(cache, block->id);
}

void zf_cache_drop(ZfCache *cache, ZfBlockId id, const char *version)
{
	Partition *partition = partition_of(cache, id);

	g_mutex_lock(&partition->lock);

	Entry *entry = find_locked(partition, id);

	entry = entry && g_strcmp0(entry->block->version, version) == 0
	                ? remove_locked(partition, entry)
	                : NULL;
	g_mutex_unlock(&partition->lock);
	if (entry)
		free_entry(cache, entry);
}

static void take_absent(Partition *partition, ZfIdentity array, GPtrArray *taken)
{
	ZF_LOCK_SCOPE(&partition->lock);

	for (ZfLruClass lru_class = 0; lru_class < ZF_LRU_CLASSES; lru_class++) {
		for (GList *link = partition->queues[lru_class].head, *next; link; link = next) {
			Entry *entry = link->data;

			next = link->next;
			if (!entry->block->bytes &&
			    memcmp(&entry->row.id.array, &array, sizeof array) == 0)
				g_ptr_array_add(taken, remove_locked(partition, entry));
		}
	}
}

void zf_cache_drop_absent(ZfCache *cache, ZfIdentity array)
{
	g_autoptr(GPtrArray) taken = g_ptr_array_new();

	for (size_t i = 0; i < PARTITIONS; i++)
		take_absent(&cache->partitions[i], array, taken);
	ZF_EACH (Entry, entry, taken)
		free_entry(cache, entry);
}

static Entry *find_version_locked(Partition *partition, ZfBlockId id, const char *version)
{
	return (Entry *)zf_block_table_find_version(partition->entries, id, version);
}

char *zf_cache_kept_version(ZfCache *cache, ZfBlockId id)
{
	Partition *partition = partition_of(cache, id);
	ZF_LOCK_SCOPE(&partition->lock);
	char *version = NULL;

	for (id.form = ZF_DECODED; id.form <= ZF_STORED && !version; id.form++) {
		const Entry *entry = find_version_locked(partition, id, NULL);

		version = entry ? g_strdup(entry->row.version)
		                : zf_spill_kept_version(cache->spill, id);
	}
	return version;
}

bool zf_cache_adopt(ZfCache *cache, ZfBlockId id, const char *version)
{
	Partition *partition = partition_of(cache, id);
	ZF_LOCK_SCOPE(&partition->lock);
	bool is_kept = false;

	for (id.form = ZF_DECODED; id.form <= ZF_STORED; id.form++) {
		Entry *entry = find_version_locked(partition, id, version);

		if (entry)
			zf_block_row_adopt(&entry->row, id.generation);
		is_kept |= zf_spill_adopt(cache->spill, id, version) || entry;
	}
	return is_kept;
}
