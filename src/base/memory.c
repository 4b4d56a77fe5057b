#include "zarrfs/base/memory.h"

#include <malloc.h>
#include <sched.h>
#include <stdalign.h>
#include <sys/mman.h>
#include <unistd.h>

#include "zarrfs/base/budget.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/machine.h"
#include "zarrfs/base/util.h"

#define STEPS_PER_DOUBLING 16 /* rounding a size up wastes at most a sixteenth */
#define MAPPED_FROM (128 * ZF_KIB)
#define MAPPING (64 * ZF_MIB)   /* of addresses; memory comes only as they are touched */
#define MOST_MAPPED 32768       /* buffers; the kernel allows a process twice as many mappings */
#define SWEPT_SHARE 32          /* of the limit, allocated between two looks at the heap */
#define UNCOUNTED (32 * ZF_MIB) /* resident beside the buffers: code and stacks */
#define LARGEST_SCRATCH (4 * ZF_MIB)         /* that Blosc allocates and frees for each chunk */
#define LARGEST_SPARE (ZF_MIB + 64 * ZF_KIB) /* a reply to the kernel */
#define SPARE_SHARE 32                       /* of the limit */
#define MOST_SPARES 64
#define LIMIT_PER_HEAP (16 * LARGEST_SCRATCH)
#define HEAPS_PER_CORE 8 /* as glibc has it */

typedef struct {
	ZfMemory *memory;
	size_t capacity;       /* this header included */
	GList by_age, by_size; /* while idle */
	alignas(16) char data[];
} Buffer;

struct ZfMemory {
	size_t limit;
	ZfStats *stats;
	ZfReclaim *reclaim;
	void *reclaim_context;
	atomic_size_t unswept, untrimmed;

	/* The buffer that each core freed last. It still counts as used, and so needs no lock. */
	_Atomic(Buffer *) spares[MOST_SPARES];
	size_t spare_count;

	GMutex mapping_lock;
	char *fresh; /* what is left of the latest mapping */
	size_t fresh_size;

	GMutex lock;
	size_t used, idle, leaving, held;
	GQueue by_age;       /* idle buffers, newest first */
	GHashTable *by_size; /* capacity to a GQueue of them */
};

ZfMemory *zf_memory_new(size_t limit, ZfStats *stats)
{
	ZfMemory *memory = g_new0(ZfMemory, 1);

	/*
	 * Left to adapt, glibc moves large blocks to its heaps and rarely gives them back. Below
	 * these sizes, it would map a codec's scratch space and fault it in again for every chunk.
	 */
	mallopt(M_MMAP_THRESHOLD, LARGEST_SCRATCH);
	mallopt(M_TRIM_THRESHOLD, 2 * LARGEST_SCRATCH);
	/*
	 * Only the first heap can be made to give back what lies free at its end. Each other one
	 * keeps up to that threshold, or any amount if small blocks are set aside unmerged.
	 */
	mallopt(M_ARENA_MAX,
	        (int)CLAMP(limit / LIMIT_PER_HEAP, 1, HEAPS_PER_CORE * (size_t)zf_usable_cores()));
	mallopt(M_MXFAST, 0);
	memory->limit = limit;
	memory->stats = stats;
	memory->spare_count = MIN(limit / SPARE_SHARE / LARGEST_SPARE, MOST_SPARES);
	memory->by_size = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_mutex_init(&memory->mapping_lock);
	g_mutex_init(&memory->lock);
	zf_stats_set(stats, ZF_MEMORY_LIMIT_BYTES, limit);
	return memory;
}

static GQueue *idle_of_size_locked(ZfMemory *memory, size_t capacity)
{
	GQueue *queue = g_hash_table_lookup(memory->by_size, GSIZE_TO_POINTER(capacity));

	if (!queue) {
		queue = g_new0(GQueue, 1);
		g_hash_table_insert(memory->by_size, GSIZE_TO_POINTER(capacity), queue);
	}
	return queue;
}

static Buffer *unlist_locked(ZfMemory *memory, Buffer *buffer)
{
	if (buffer) {
		g_queue_unlink(&memory->by_age, &buffer->by_age);
		g_queue_unlink(idle_of_size_locked(memory, buffer->capacity), &buffer->by_size);
		memory->idle -= buffer->capacity;
	}
	return buffer;
}

static bool is_mapped(const ZfMemory *memory, size_t capacity)
{
	return capacity >= MAX(MAPPED_FROM, memory->limit / MOST_MAPPED);
}

/*
 * Cut end to end from large mappings, so that buffers of any size lie in huge pages. A fault for
 * every 4 KiB would cost half as much as decoding them. NULL if there is no memory.
 */
static void *take_pages(ZfMemory *memory, size_t size)
{
	ZF_LOCK_SCOPE(&memory->mapping_lock);

	if (size > memory->fresh_size) {
		size_t length = MAX(size, MAPPING);
		void *mapping = mmap(NULL, length, PROT_READ | PROT_WRITE,
		                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (mapping == MAP_FAILED)
			return NULL;
		madvise(mapping, length, MADV_HUGEPAGE);
		if (memory->fresh_size > 0)
			munmap(memory->fresh, memory->fresh_size);
		memory->fresh = mapping;
		memory->fresh_size = length;
	}
	memory->fresh += size;
	memory->fresh_size -= size;
	return memory->fresh - size;
}

static void release(Buffer *buffer)
{
	if (is_mapped(buffer->memory, buffer->capacity))
		munmap(buffer, buffer->capacity);
	else
		free(buffer);
}

/*
 * glibc keeps the pages of what is freed inside a heap: small buffers, and Blosc's aligned scratch
 * space, which it often cannot reuse. Giving them back costs faults, so that waits until it
 * matters.
 */
static void sweep_heap(ZfMemory *memory, size_t allocated)
{
	size_t most = MAX(memory->limit / SWEPT_SHARE, 2 * LARGEST_SCRATCH);

	memory->unswept += allocated;
	if (memory->unswept > most && atomic_exchange(&memory->unswept, 0) > most &&
	    zf_resident_bytes() > memory->limit + UNCOUNTED)
		malloc_trim(0);
}

void zf_memory_free(ZfMemory *memory)
{
	for (size_t i = 0; i < memory->spare_count; i++)
		if (memory->spares[i])
			release(memory->spares[i]);
	while (memory->idle > 0)
		release(unlist_locked(memory, g_queue_peek_tail(&memory->by_age)));
	if (memory->fresh_size > 0)
		munmap(memory->fresh, memory->fresh_size);
	g_mutex_clear(&memory->mapping_lock);
	g_hash_table_destroy(memory->by_size);
	g_mutex_clear(&memory->lock);
	g_free(memory);
}

void zf_memory_set_reclaim(ZfMemory *memory, ZfReclaim *reclaim, void *context)
{
	memory->reclaim = reclaim;
	memory->reclaim_context = context;
}

size_t zf_memory_limit(const ZfMemory *memory)
{
	return memory->limit;
}

static bool is_over_limit_locked(const ZfMemory *memory, size_t more)
{
	return memory->used + MIN(memory->held, zf_share_of(memory->limit, ZF_HELD)) + more >
	       memory->limit + memory->leaving;
}

/* Frees the idle buffers that no longer fit, and releases the lock. */
static void trim_and_unlock(ZfMemory *memory)
{
	while (memory->idle > 0 && (memory->idle > zf_share_of(memory->limit, ZF_IDLE_BUFFERS) ||
	                            is_over_limit_locked(memory, memory->idle))) {
		Buffer *oldest = unlist_locked(memory, g_queue_peek_tail(&memory->by_age));

		g_mutex_unlock(&memory->lock);
		release(oldest);
		g_mutex_lock(&memory->lock);
	}
	zf_stats_set(memory->stats, ZF_MEMORY_BYTES, memory->used + memory->idle + memory->held);
	g_mutex_unlock(&memory->lock);
}

/* Takes the lock, with `size` more bytes counted as used and room made for them. */
static void lock_and_charge(ZfMemory *memory, size_t size)
{
	bool reclaimable = memory->reclaim != NULL;

	g_mutex_lock(&memory->lock);
	while (reclaimable && is_over_limit_locked(memory, size)) {
		g_mutex_unlock(&memory->lock);
		reclaimable = memory->reclaim(memory->reclaim_context);
		g_mutex_lock(&memory->lock);
	}
	memory->used += size;
}

void zf_memory_charge(ZfMemory *memory, size_t size)
{
	lock_and_charge(memory, size);
	trim_and_unlock(memory);
}

void zf_memory_refund(ZfMemory *memory, size_t size)
{
	g_mutex_lock(&memory->lock);
	memory->used -= size;
	trim_and_unlock(memory);
}

void zf_memory_hold(ZfMemory *memory, ssize_t change)
{
	g_mutex_lock(&memory->lock);
	memory->held += change;
	trim_and_unlock(memory);
	if (change > 0)
		zf_memory_charge(memory, 0);
	else
		zf_memory_note_freed(memory, -change);
}

void zf_memory_note_freed(ZfMemory *memory, size_t size)
{
	memory->untrimmed += size;
}

void zf_memory_trim(ZfMemory *memory)
{
	if (memory->untrimmed < MIN(memory->limit / SWEPT_SHARE, UNCOUNTED))
		return;
	memory->untrimmed = 0;
	malloc_trim(0);
}

void zf_memory_note_leaving(ZfMemory *memory, ssize_t change)
{
	ZF_LOCK_SCOPE(&memory->lock);

	memory->leaving += change;
}

static size_t capacity_for(size_t size)
{
	size_t total = sizeof(Buffer) + size;
	size_t power = (size_t)1 << (g_bit_storage(total) - 1);
	size_t step = power / STEPS_PER_DOUBLING;

	return zf_round_up(total, total > MAPPED_FROM ? MAX(step, (size_t)getpagesize()) : step);
}

static void make_idle(Buffer *buffer)
{
	if (!buffer)
		return;

	ZfMemory *memory = buffer->memory;

	g_mutex_lock(&memory->lock);
	memory->used -= buffer->capacity;
	memory->idle += buffer->capacity;
	g_queue_push_head_link(&memory->by_age, &buffer->by_age);
	g_queue_push_head_link(idle_of_size_locked(memory, buffer->capacity), &buffer->by_size);
	trim_and_unlock(memory);
}

/* Returns this core's spare; or `buffer` itself, if none of that capacity is kept. */
static Buffer *swap_spare(ZfMemory *memory, size_t capacity, Buffer *buffer)
{
	if (capacity > LARGEST_SPARE || memory->spare_count == 0)
		return buffer;
	return atomic_exchange(&memory->spares[(size_t)sched_getcpu() % memory->spare_count],
	                       buffer);
}

void *zf_buffer_new(ZfMemory *memory, size_t size, GError **error)
{
	size_t capacity = capacity_for(size);
	Buffer *spare = swap_spare(memory, capacity, NULL);

	if (spare && spare->capacity == capacity)
		return spare->data;
	make_idle(spare);
	sweep_heap(memory, capacity);
	lock_and_charge(memory, capacity);
	Buffer *buffer =
	        unlist_locked(memory, g_queue_peek_head(idle_of_size_locked(memory, capacity)));
	trim_and_unlock(memory);

	if (!buffer)
		buffer = is_mapped(memory, capacity) ? take_pages(memory, capacity)
		                                     : malloc(capacity);
	if (!buffer) {
		zf_memory_refund(memory, capacity);
		return zf_fail_null(error, FAILED, "out of memory for %zu bytes", size);
	}
	*buffer = (Buffer){ memory, capacity, { .data = buffer }, { .data = buffer } };
	return buffer->data;
}

void zf_buffer_free(void *data)
{
	if (!data)
		return;

	Buffer *buffer = (Buffer *)((char *)data - offsetof(Buffer, data));

	make_idle(swap_spare(buffer->memory, buffer->capacity, buffer));
}

GBytes *zf_buffer_seal(void *buffer, size_t size)
{
	return g_bytes_new_with_free_func(buffer, size, zf_buffer_free, buffer);
}
