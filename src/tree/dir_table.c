#include "zarrfs/tree/dir_table.h"

#include "zarrfs/base/budget.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/tree/inode.h"

#define LEAST_ROOM (32 * ZF_MIB)
#define COMFORTABLE 0.125 /* of the room */

struct ZfDirTable {
	ZfMemory *memory;

	GMutex lock;
	GHashTable *by_number, *by_path, *unused;
	GQueue by_age; /* of those in `by_path`, oldest first */
	uint64_t last_number, footprint;
};

static guint hash_path(const void *dir)
{
	return g_str_hash(((const ZfViewDir *)dir)->options.folder);
}

static gboolean have_same_path(const void *a, const void *b)
{
	const ZfViewDir *one = a, *other = b;

	return one->generation == other->generation &&
	       zf_is(one->options.folder, other->options.folder);
}

ZfDirTable *zf_dir_table_new(ZfMemory *memory)
{
	ZfDirTable *table = g_new(ZfDirTable, 1);

	*table = (ZfDirTable){
		memory,
		.by_number =
		        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)zf_view_dir_free),
		.by_path = g_hash_table_new(hash_path, have_same_path),
		.unused = g_hash_table_new(NULL, NULL),
	};
	g_mutex_init(&table->lock);
	return table;
}

void zf_dir_table_free(ZfDirTable *table)
{
	zf_memory_refund(table->memory, table->footprint);
	g_hash_table_destroy(table->unused);
	g_hash_table_destroy(table->by_path);
	g_hash_table_destroy(table->by_number);
	g_mutex_clear(&table->lock);
	g_free(table);
}

/* Half of the numbers stay free, for generations and for view directories that are being made. */
static double fullness_locked(const ZfDirTable *table)
{
	return MAX(2.0 * table->by_age.length / (double)ZF_VIEW_DIRS,
	           (double)table->footprint /
	                   (double)MAX(zf_share_of(zf_memory_limit(table->memory), ZF_VIEW_FOLDERS),
	                               LEAST_ROOM));
}

bool zf_dir_table_check_room(ZfDirTable *table, GError **error)
{
	ZF_LOCK_SCOPE(&table->lock);

	return fullness_locked(table) < 1 ||
	       zf_fail(error, FAILED,
	               "%u folders of views are in use, which is the limit with this --memory",
	               table->by_age.length);
}

void zf_add_name(GPtrArray *names, uint64_t folder, const char *name)
{
	ZfName *added = g_malloc(sizeof *added + strlen(name) + 1);

	added->folder = folder;
	memcpy(added->name, name, strlen(name) + 1);
	g_ptr_array_add(names, added);
}

/* Those that turn out to be in use have gone to the back by the next call. */
void zf_dir_table_add_surplus(ZfDirTable *table, GPtrArray *names)
{
	ZF_LOCK_SCOPE(&table->lock);
	double fullness = fullness_locked(table);

	for (guint count = fullness > COMFORTABLE
	                           ? (guint)(table->by_age.length * (1 - COMFORTABLE / fullness))
	                           : 0;
	     count > 0; count--) {
		ZfViewDir *oldest = g_queue_pop_head_link(&table->by_age)->data;
		g_autofree char *name = g_path_get_basename(oldest->options.folder);

		g_queue_push_tail_link(&table->by_age, &oldest->by_age);
		zf_add_name(names, zf_inode(oldest->parent->number, oldest->slot, 0), name);
	}
}

static ZfViewDir *hold_locked(ZfDirTable *table, ZfViewDir *dir)
{
	if (dir && dir->references++ == 0)
		g_hash_table_remove(table->unused, dir);
	return dir;
}

static void release_locked(ZfDirTable *table, ZfViewDir *dir, uint64_t count)
{
	if (dir && atomic_fetch_sub(&dir->references, count) == count)
		g_hash_table_add(table->unused, dir);
}

static ZfViewDir *numbered_locked(ZfDirTable *table, uint64_t number)
{
	return g_hash_table_lookup(table->by_number, GSIZE_TO_POINTER(number));
}

ZfViewDir *zf_dir_table_hold(ZfDirTable *table, uint64_t number)
{
	ZF_LOCK_SCOPE(&table->lock);
	ZfViewDir *dir = numbered_locked(table, number);

	return dir && dir->is_ready && dir->references > 0 ? hold_locked(table, dir) : NULL;
}

ZfViewDir *zf_dir_table_find(ZfDirTable *table, const ZfViewDir *parent, const char *path)
{
	ZF_LOCK_SCOPE(&table->lock);
	ZfViewDir wanted = { .generation = parent->generation, .options.folder = path };

	return hold_locked(table, g_hash_table_lookup(table->by_path, &wanted));
}

ZfViewDir *zf_dir_table_add(ZfDirTable *table, ZfViewDir *dir)
{
	size_t footprint = zf_view_dir_footprint(dir);

	zf_memory_charge(table->memory, footprint);

	ZF_LOCK_SCOPE(&table->lock);
	ZfViewDir *twin = dir->parent ? g_hash_table_lookup(table->by_path, dir) : NULL;

	if (twin) {
		zf_memory_refund(table->memory, footprint);
		zf_view_dir_free(dir);
		return hold_locked(table, twin);
	}
	do
		dir->number = table->last_number = table->last_number % (ZF_VIEW_DIRS - 1) + 1;
	while (numbered_locked(table, dir->number));
	g_hash_table_insert(table->by_number, GSIZE_TO_POINTER(dir->number), dir);
	if (hold_locked(table, dir->parent)) {
		dir->is_ready = true;
		dir->by_age.data = dir;
		g_queue_push_tail_link(&table->by_age, &dir->by_age);
		g_hash_table_add(table->by_path, dir);
	}
	table->footprint += footprint;
	return hold_locked(table, dir);
}

void zf_dir_table_release(ZfDirTable *table, uint64_t number, uint64_t count)
{
	ZF_LOCK_SCOPE(&table->lock);

	release_locked(table, numbered_locked(table, number), count);
}

GPtrArray *zf_dir_table_retire_unused(ZfDirTable *table)
{
	ZF_LOCK_SCOPE(&table->lock);
	GPtrArray *retired = g_ptr_array_new();

	ZF_EACH_KEY (ZfViewDir, dir, table->unused) {
		if (dir->parent) {
			g_hash_table_remove(table->by_path, dir);
			g_queue_unlink(&table->by_age, &dir->by_age);
		}
		g_ptr_array_add(retired, dir);
	}
	return retired;
}

void zf_dir_table_discard(ZfDirTable *table, ZfViewDir *retired)
{
	g_mutex_lock(&table->lock);
	g_hash_table_remove(table->unused, retired);
	g_hash_table_steal(table->by_number, GSIZE_TO_POINTER(retired->number));
	release_locked(table, retired->parent, 1);
	table->footprint -= zf_view_dir_footprint(retired);
	g_mutex_unlock(&table->lock);
	zf_memory_refund(table->memory, zf_view_dir_footprint(retired));
	zf_view_dir_free(retired);
}
