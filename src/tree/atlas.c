#include "zarrfs/tree/atlas.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/tree/inode.h"

#define LEAST_ROOM (32 * ZF_MIB)
#define COMFORTABLE 0.125 /* of the room */

struct ZfAtlas {
	ZfMemory *memory;

	GMutex lock;
	GHashTable *by_number, *by_path, *unused;
	GQueue by_age; /* of those in `by_path`, oldest first */
	ZfPlace *current;
	uint64_t last_number, footprint;
};

static guint hash_path(const void *place)
{
	return g_str_hash(((const ZfPlace *)place)->options.folder);
}

static gboolean have_same_path(const void *a, const void *b)
{
	const ZfPlace *one = a, *other = b;

	return one->generation == other->generation &&
	       zf_is(one->options.folder, other->options.folder);
}

ZfAtlas *zf_atlas_new(ZfMemory *memory)
{
	ZfAtlas *atlas = g_new(ZfAtlas, 1);

	*atlas = (ZfAtlas){
		memory,
		.by_number = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)zf_place_free),
		.by_path = g_hash_table_new(hash_path, have_same_path),
		.unused = g_hash_table_new(NULL, NULL),
	};
	g_mutex_init(&atlas->lock);
	return atlas;
}

void zf_atlas_free(ZfAtlas *atlas)
{
	zf_memory_refund(atlas->memory, atlas->footprint);
	g_hash_table_destroy(atlas->unused);
	g_hash_table_destroy(atlas->by_path);
	g_hash_table_destroy(atlas->by_number);
	g_mutex_clear(&atlas->lock);
	g_free(atlas);
}

/* Half of the numbers stay free, for generations and for places that are being made. */
static double fullness_locked(const ZfAtlas *atlas)
{
	return MAX(2.0 * atlas->by_age.length / (double)ZF_PLACES,
	           (double)atlas->footprint /
	                   (double)MAX(zf_memory_limit(atlas->memory) / 2, LEAST_ROOM));
}

bool zf_atlas_check_room(ZfAtlas *atlas, GError **error)
{
	ZF_LOCK_SCOPE(&atlas->lock);

	return fullness_locked(atlas) < 1 ||
	       zf_fail(error, FAILED,
	               "%u folders of views are in use, which is the limit with this --memory",
	               atlas->by_age.length);
}

static void free_name(void *name)
{
	g_free(((ZfName *)name)->name);
	g_free(name);
}

/* Those that turn out to be in use have gone to the back by the next call. */
GPtrArray *zf_atlas_surplus(ZfAtlas *atlas)
{
	ZF_LOCK_SCOPE(&atlas->lock);
	GPtrArray *names = g_ptr_array_new_with_free_func(free_name);
	double fullness = fullness_locked(atlas);

	for (guint count = fullness > COMFORTABLE
	                           ? (guint)(atlas->by_age.length * (1 - COMFORTABLE / fullness))
	                           : 0;
	     count > 0; count--) {
		ZfPlace *oldest = g_queue_pop_head_link(&atlas->by_age)->data;
		ZfName name = { zf_inode(oldest->parent->number, oldest->slot, 0),
			        g_path_get_basename(oldest->options.folder) };

		g_queue_push_tail_link(&atlas->by_age, &oldest->by_age);
		g_ptr_array_add(names, g_memdup2(&name, sizeof name));
	}
	return names;
}

static ZfPlace *hold_locked(ZfAtlas *atlas, ZfPlace *place)
{
	if (place && place->references++ == 0)
		g_hash_table_remove(atlas->unused, place);
	return place;
}

static void release_locked(ZfAtlas *atlas, ZfPlace *place, uint64_t count)
{
	if (place && (place->references -= count) == 0)
		g_hash_table_add(atlas->unused, place);
}

static ZfPlace *numbered_locked(ZfAtlas *atlas, uint64_t number)
{
	return g_hash_table_lookup(atlas->by_number, GSIZE_TO_POINTER(number));
}

ZfPlace *zf_atlas_hold(ZfAtlas *atlas, uint64_t number)
{
	ZF_LOCK_SCOPE(&atlas->lock);
	ZfPlace *place = number ? numbered_locked(atlas, number) : atlas->current;

	return place && place->is_ready && place->references > 0 ? hold_locked(atlas, place) : NULL;
}

ZfPlace *zf_atlas_find(ZfAtlas *atlas, const ZfPlace *parent, const char *path)
{
	ZF_LOCK_SCOPE(&atlas->lock);
	ZfPlace wanted = { .generation = parent->generation, .options.folder = path };

	return hold_locked(atlas, g_hash_table_lookup(atlas->by_path, &wanted));
}

ZfPlace *zf_atlas_add(ZfAtlas *atlas, ZfPlace *place)
{
	size_t footprint = zf_place_footprint(place);

	zf_memory_charge(atlas->memory, footprint);

	ZF_LOCK_SCOPE(&atlas->lock);
	ZfPlace *twin = place->parent ? g_hash_table_lookup(atlas->by_path, place) : NULL;

	if (twin) {
		zf_memory_refund(atlas->memory, footprint);
		zf_place_free(place);
		return hold_locked(atlas, twin);
	}
	do
		place->number = atlas->last_number = atlas->last_number % (ZF_PLACES - 1) + 1;
	while (numbered_locked(atlas, place->number));
	g_hash_table_insert(atlas->by_number, GSIZE_TO_POINTER(place->number), place);
	if (hold_locked(atlas, place->parent)) {
		place->is_ready = true;
		place->by_age.data = place;
		g_queue_push_tail_link(&atlas->by_age, &place->by_age);
		g_hash_table_add(atlas->by_path, place);
	}
	atlas->footprint += footprint;
	return hold_locked(atlas, place);
}

void zf_atlas_release(ZfAtlas *atlas, uint64_t number, uint64_t count)
{
	ZF_LOCK_SCOPE(&atlas->lock);

	release_locked(atlas, numbered_locked(atlas, number), count);
}

void zf_atlas_make_current(ZfAtlas *atlas, ZfPlace *top)
{
	ZF_LOCK_SCOPE(&atlas->lock);

	release_locked(atlas, atlas->current, 1);
	atlas->current = top;
	top->is_ready = true;
}

GPtrArray *zf_atlas_retire_unused(ZfAtlas *atlas)
{
	ZF_LOCK_SCOPE(&atlas->lock);
	GPtrArray *retired = g_ptr_array_new();
	GHashTableIter each;
	void *place;

	for (g_hash_table_iter_init(&each, atlas->unused);
	     g_hash_table_iter_next(&each, &place, NULL);) {
		if (((ZfPlace *)place)->parent) {
			g_hash_table_remove(atlas->by_path, place);
			g_queue_unlink(&atlas->by_age, &((ZfPlace *)place)->by_age);
		}
		g_ptr_array_add(retired, place);
	}
	return retired;
}

void zf_atlas_discard(ZfAtlas *atlas, ZfPlace *retired)
{
	g_mutex_lock(&atlas->lock);
	g_hash_table_remove(atlas->unused, retired);
	g_hash_table_steal(atlas->by_number, GSIZE_TO_POINTER(retired->number));
	release_locked(atlas, retired->parent, 1);
	atlas->footprint -= zf_place_footprint(retired);
	g_mutex_unlock(&atlas->lock);
	zf_memory_refund(atlas->memory, zf_place_footprint(retired));
	zf_place_free(retired);
}
