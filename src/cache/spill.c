#include "zarrfs/cache/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "zarrfs/base/io.h"
#include "zarrfs/base/util.h"

#define MAX_SLOTS 200000 /* bounds the table's memory */
#define LONGEST_STANDSTILL (2 * G_TIME_SPAN_SECOND)

typedef struct {
	ZfBlockRow row;    /* first, so that the table's rows are slots */
	uint64_t position; /* counts on through every turn of the ring */
	size_t size;
	GList link;
	char version[]; /* empty if it is of no use for checking */
} Slot;

typedef struct {
	ZfTask task; /* first, for its callback */
	ZfSpill *spill;
	ZfBlockRow row;
	const ZfBlock *block;
	GDestroyNotify done;
	void *context;
} Write;

struct ZfSpill {
	char *folder;
	uint64_t capacity, most_queued;
	ZfStats *stats;
	ZfLog *log;
	atomic_bool has_written; /* until then, a miss takes no lock */

	ZfWorkers *writer; /* one, so that none is lapped by another */
	int file;
	bool has_failed;

	GMutex lock;
	GCond written;
	GHashTable *slots;
	GQueue by_age;
	uint64_t head, queued;
	gint64 moved_at; /* when the queue last did */
};

uint64_t zf_spill_room(const char *folder, uint64_t capacity)
{
	struct statvfs space;

	if (statvfs(folder, &space) != 0)
		return capacity == ZF_SPILL_BY_FREE_SPACE ? 0 : capacity;

	uint64_t left = space.f_bavail * space.f_frsize;

	return capacity == ZF_SPILL_BY_FREE_SPACE ? MIN(left / 2, 64 * ZF_GIB)
	                                          : MIN(capacity, left);
}

ZfSpill *zf_spill_new(const char *folder, uint64_t capacity, uint64_t most_queued,
                      ZfThreadPool *threads, ZfStats *stats, ZfLog *log)
{
	ZfSpill *spill = g_new(ZfSpill, 1);

	*spill = (ZfSpill){ .folder = g_canonicalize_filename(folder, NULL),
		            .capacity = zf_spill_room(folder, capacity),
		            .most_queued = most_queued,
		            .stats = stats,
		            .log = log,
		            .writer = zf_workers_new(threads, "zarrfs-spill", 1),
		            .file = -1 };
	spill->slots = zf_block_table_new();
	g_cond_init(&spill->written);
	g_mutex_init(&spill->lock);
	return spill;
}

void zf_spill_free(ZfSpill *spill)
{
	zf_workers_free(spill->writer);
	if (spill->file >= 0)
		close(spill->file);
	g_hash_table_destroy(spill->slots);
	while (spill->by_age.head)
		g_free(g_queue_pop_head_link(&spill->by_age)->data);
	g_cond_clear(&spill->written);
	g_mutex_clear(&spill->lock);
	g_free(spill->folder);
	g_free(spill);
}

uint64_t zf_spill_capacity(const ZfSpill *spill)
{
	return spill->capacity;
}

static void forget_locked(ZfSpill *spill, Slot *slot)
{
	g_queue_unlink(&spill->by_age, &slot->link);
	zf_block_table_remove(spill->slots, &slot->row);
	g_free(slot);
}

static bool is_overwritten_locked(const ZfSpill *spill, uint64_t position)
{
	return spill->head - position > spill->capacity;
}

/* A block never straddles the end of the file. */
static uint64_t make_room(ZfSpill *spill, size_t size)
{
	ZF_LOCK_SCOPE(&spill->lock);
	Slot *oldest;

	if (spill->head % spill->capacity + size > spill->capacity)
		spill->head = zf_round_up(spill->head, spill->capacity);
	spill->head += size;
	while ((oldest = g_queue_peek_head(&spill->by_age)) &&
	       (is_overwritten_locked(spill, oldest->position) ||
	        spill->by_age.length >= MAX_SLOTS))
		forget_locked(spill, oldest);
	return spill->head - size;
}

static bool write_at(ZfSpill *spill, const char *data, size_t size, uint64_t offset)
{
	if (spill->file < 0) {
		g_autofree char *path = g_build_filename(spill->folder, "zarrfs-XXXXXX", NULL);

		spill->file = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
		if (spill->file < 0 || unlink(path) != 0)
			return false;
	}
	return zf_write_at(spill->file, data, size, offset);
}

static void write_block(ZfSpill *spill, const ZfBlockRow *row, const ZfBlock *block)
{
	size_t size;
	const char *data = g_bytes_get_data(block->bytes, &size);
	const char *version = row->version ? row->version : "";
	uint64_t position = make_room(spill, size);

	if (!write_at(spill, data, size, position % spill->capacity)) {
		if (!spill->has_failed)
			zf_log(spill->log, ZF_LOG_WARNING,
			       "cannot spill to %s (%s), so chunks may be downloaded again; see --spill-dir",
			       spill->folder, g_strerror(errno));
		spill->has_failed = true;
		return;
	}

	ZF_LOCK_SCOPE(&spill->lock);
	Slot *slot = g_malloc(sizeof *slot + strlen(version) + 1);

	*slot = (Slot){ .row = *row, .position = position, .size = size, .link.data = slot };
	g_stpcpy(slot->version, version);
	slot->row.version = row->version ? slot->version : NULL;
	zf_block_table_add(spill->slots, &slot->row);
	g_queue_push_tail_link(&spill->by_age, &slot->link);
	spill->has_written = true;
	zf_stats_add(spill->stats, ZF_SPILL_WRITTEN_BYTES, size);
}

static void run_write(ZfTask *task)
{
	g_autofree Write *write = (Write *)task;
	ZfSpill *spill = write->spill;
	size_t size = g_bytes_get_size(write->block->bytes);

	write_block(spill, &write->row, write->block);
	write->done(write->context);

	ZF_LOCK_SCOPE(&spill->lock);

	spill->queued -= size;
	spill->moved_at = g_get_monotonic_time();
	g_cond_broadcast(&spill->written);
}

static bool await_turn(ZfSpill *spill, size_t size)
{
	ZF_LOCK_SCOPE(&spill->lock);

	while (spill->queued > 0 && spill->queued + size > spill->most_queued) {
		if (g_get_monotonic_time() >= spill->moved_at + LONGEST_STANDSTILL)
			return false;
		g_cond_wait_until(&spill->written, &spill->lock,
		                  spill->moved_at + LONGEST_STANDSTILL);
	}
	if (spill->queued == 0)
		spill->moved_at = g_get_monotonic_time();
	spill->queued += size;
	return true;
}

void zf_spill_put(ZfSpill *spill, const ZfBlockRow *row, const ZfBlock *block, GDestroyNotify done,
                  void *context)
{
	size_t size = g_bytes_get_size(block->bytes);
	Write write = { { .run = run_write }, spill, *row, block, done, context };

	if (size > 0 && size <= spill->capacity && !zf_spill_has(spill, row->id) &&
	    await_turn(spill, size))
		zf_workers_schedule(spill->writer, g_memdup2(&write, sizeof write), 0);
	else
		done(context);
}

void zf_spill_flush(ZfSpill *spill)
{
	ZF_LOCK_SCOPE(&spill->lock);

	while (spill->queued > 0)
		g_cond_wait(&spill->written, &spill->lock);
}

/* `version` may be NULL. */
static bool find(ZfSpill *spill, ZfBlockId id, Slot *found, char **version)
{
	ZF_LOCK_SCOPE(&spill->lock);
	const Slot *slot = (Slot *)zf_block_table_find(spill->slots, id);

	*found = slot ? *slot : (Slot){ 0 };
	if (slot && version)
		*version = g_strdup(slot->version);
	return slot != NULL;
}

bool zf_spill_has(ZfSpill *spill, ZfBlockId id)
{
	Slot found;

	return spill->has_written && find(spill, id, &found, NULL);
}

void zf_spill_drop(ZfSpill *spill, ZfBlockId id)
{
	ZF_LOCK_SCOPE(&spill->lock);
	Slot *slot = (Slot *)zf_block_table_find(spill->slots, id);

	if (slot)
		forget_locked(spill, slot);
}

static bool read_slot(ZfSpill *spill, ZfBlockId id, const Slot *found, uint64_t offset, size_t size,
                      void *out)
{
	ssize_t got =
	        zf_read_at(spill->file, out, size, found->position % spill->capacity + offset);

	g_mutex_lock(&spill->lock);
	bool is_whole = got == (ssize_t)size && !is_overwritten_locked(spill, found->position);
	g_mutex_unlock(&spill->lock);

	zf_stats_add(spill->stats, ZF_SPILL_HITS, is_whole);
	if (!is_whole)
		zf_spill_drop(spill, id);
	return is_whole;
}

bool zf_spill_read(ZfSpill *spill, ZfBlockId id, uint64_t offset, size_t size, void *out)
{
	Slot found;

	return spill->has_written && find(spill, id, &found, NULL) &&
	       read_slot(spill, id, &found, offset, size, out);
}

ZfBlock *zf_spill_get(ZfSpill *spill, ZfBlockId id, ZfMemory *memory)
{
	Slot found;
	g_autofree char *version = NULL;
	char *data =
	        find(spill, id, &found, &version) ? zf_buffer_new(memory, found.size, NULL) : NULL;
	g_autoptr(GBytes) bytes = data ? zf_buffer_seal(data, found.size) : NULL;

	if (!data || !read_slot(spill, id, &found, 0, found.size, data))
		return NULL;

	ZfBlock *block = zf_block_new(id, g_steal_pointer(&bytes), version, 0);

	block->is_checkable = *version != '\0';
	return block;
}

char *zf_spill_kept_version(ZfSpill *spill, ZfBlockId id)
{
	ZF_LOCK_SCOPE(&spill->lock);
	const ZfBlockRow *row = zf_block_table_find_version(spill->slots, id, NULL);

	return row ? g_strdup(row->version) : NULL;
}

bool zf_spill_adopt(ZfSpill *spill, ZfBlockId id, const char *version)
{
	ZF_LOCK_SCOPE(&spill->lock);
	ZfBlockRow *row = zf_block_table_find_version(spill->slots, id, version);

	if (row)
		zf_block_row_adopt(row, id.generation);
	return row != NULL;
}
