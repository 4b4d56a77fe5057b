#include "zarrfs/view/zarr/frozen_shapes.h"

#include "zarrfs/base/budget.h"
#include "zarrfs/base/checksum.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/view/zarr/provenance.h"

#define TABLE_OVERHEAD 64 /* of an entry: its slots and the heap's headers */

struct ZfFrozenShapes {
	ZfMemory *memory;
	atomic_size_t *total;

	GMutex lock;
	GHashTable *arrays; /* each a Frozen for every stored dimension */
	GTree *provenances; /* by folder and path */
	size_t footprint;
};

/* Nothing is ever forgotten, so of indices that may take megabytes it keeps a digest. */
typedef struct {
	uint64_t tile;
	uint64_t length; /* of the longest indices so far */
	ZfSegment first;
	uint64_t digest;
} Frozen;

ZfFrozenShapes *zf_frozen_shapes_new(ZfMemory *memory, atomic_size_t *total)
{
	ZfFrozenShapes *shapes = g_new0(ZfFrozenShapes, 1);

	g_mutex_init(&shapes->lock);
	shapes->memory = memory;
	shapes->total = total;
	shapes->arrays = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	shapes->provenances = g_tree_new_full(zf_compare_keys, NULL, g_free, g_free);
	return shapes;
}

void zf_frozen_shapes_free(ZfFrozenShapes *shapes)
{
	zf_memory_hold(shapes->memory, -(ssize_t)shapes->footprint);
	g_hash_table_destroy(shapes->arrays);
	g_tree_destroy(shapes->provenances);
	g_mutex_clear(&shapes->lock);
	g_free(shapes);
}

static uint64_t digest_of(const ZfIndices *indices, uint64_t length)
{
	g_autoptr(ZfIndices) positions = zf_indices_range(0, length),
	                     start = zf_indices_pick(indices, positions);

	return zf_digest(start->segments, start->count * sizeof(ZfSegment));
}

/* Of indices that have become fewer, only a single segment can be checked. */
static bool starts_alike(const Frozen *frozen, const ZfIndices *now)
{
	if (now->length >= frozen->length)
		return frozen->length == 0 || digest_of(now, frozen->length) == frozen->digest;
	return now->length == 0 ||
	       (now->count == 1 && now->length <= frozen->first.count &&
	        now->segments[0].start == frozen->first.start &&
	        (now->length == 1 || now->segments[0].step == frozen->first.step));
}

static void follow(Frozen *frozen, const ZfIndices *now)
{
	if (now->length > frozen->length)
		*frozen = (Frozen){ .tile = frozen->tile,
			            .length = now->length,
			            .first = now->segments[0],
			            .digest = digest_of(now, now->length) };
}

bool zf_frozen_shapes_have_reader(ZfFrozenShapes *shapes, const char *folder)
{
	ZF_LOCK_SCOPE(&shapes->lock);
	GTreeNode *first = g_tree_lower_bound(shapes->provenances, folder);

	return first && g_str_has_prefix(g_tree_node_key(first), folder);
}

/* An array as it is now, and what is frozen of it, if anything. */
typedef struct {
	char *place, *key;
	ZfProvenance *provenance;
	Frozen *frozen;
	const ZfProvenance *before;
} Lookup;

static void clear_lookup(Lookup *lookup)
{
	g_free(lookup->place);
	g_free(lookup->key);
	g_free(lookup->provenance);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Lookup, clear_lookup)

static bool look_up_locked(ZfFrozenShapes *shapes, const ZfShownArray *shown, Lookup *lookup,
                           GError **error)
{
	const ZfArray *array = shown->array;

	lookup->place =
	        g_strjoin("/", shown->folder ? shown->folder : "", array->path, array->name, NULL);
	lookup->key = g_strdup_printf("%d %zu %zu %u %s", shown->purpose, array->rank,
	                              array->stored->rank, array->type.size, lookup->place);
	lookup->frozen = g_hash_table_lookup(shapes->arrays, lookup->key);
	lookup->before = g_tree_lookup(shapes->provenances, lookup->place);
	lookup->provenance = zf_provenance_new(array, shown->role);
	for (size_t axis = 0; lookup->frozen && axis < array->stored->rank; axis++)
		if (!starts_alike(&lookup->frozen[axis], array->indices[axis]))
			return zf_fail(
			        error, CHANGED,
			        "a refresh has moved the start of the selection, which would mislead a Zarr reader "
			        "from before it; read a netCDF file, or select from a fixed start");
	return !lookup->before || zf_provenance_continues(lookup->before, lookup->provenance) ||
	       zf_fail(error, CHANGED,
	               "a refresh has moved the stores of %s, or changed how its values are written, which would mislead a Zarr reader from before it; read a netCDF file, or mount again",
	               array->name);
}

bool zf_frozen_shapes_apply(ZfFrozenShapes *shapes, const ZfShownArray *shown, uint64_t *tile,
                            GError **error)
{
	ZF_LOCK_SCOPE(&shapes->lock);
	g_auto(Lookup) lookup = { 0 };

	if (!look_up_locked(shapes, shown, &lookup, error))
		return false;
	for (size_t d = 0; lookup.frozen && d < shown->array->rank; d++)
		tile[d] = lookup.frozen[d].tile;
	return true;
}

static bool make_room_locked(ZfFrozenShapes *shapes, const Lookup *lookup, size_t rank,
                             GError **error)
{
	size_t stores = lookup->provenance->count,
	       known = lookup->before ? lookup->before->count : 0;
	size_t growth =
	        (stores - MIN(stores, known)) * sizeof(uint64_t) +
	        (lookup->before ? 0
	                        : TABLE_OVERHEAD + sizeof(ZfProvenance) + strlen(lookup->place)) +
	        (lookup->frozen ? 0 : TABLE_OVERHEAD + strlen(lookup->key) + rank * sizeof(Frozen));

	if (growth == 0)
		return true;
	if (atomic_fetch_add(shapes->total, growth) + growth >
	    zf_share_of(zf_memory_limit(shapes->memory), ZF_FROZEN_SHAPES)) {
		*shapes->total -= growth;
		return zf_fail(
		        error, UNSUPPORTED,
		        "the shapes of the Zarr views that have been read fill a quarter of --memory; "
		        "read a netCDF file, or mount again");
	}
	shapes->footprint += growth;
	zf_memory_hold(shapes->memory, (ssize_t)growth);
	return true;
}

bool zf_frozen_shapes_freeze(ZfFrozenShapes *shapes, const ZfShownArray *shown,
                             const uint64_t *tile, GError **error)
{
	ZF_LOCK_SCOPE(&shapes->lock);
	const ZfArray *array = shown->array;
	size_t rank = MAX(array->stored->rank, 1);
	g_auto(Lookup) lookup = { 0 };

	if (!look_up_locked(shapes, shown, &lookup, error))
		return false;
	for (size_t d = 0; lookup.frozen && d < array->rank; d++)
		if (tile[d] != lookup.frozen[d].tile)
			return zf_fail(
			        error, CHANGED,
			        "a reader from the other side of a refresh has %s in other chunks; refresh again",
			        array->name);
	if (!make_room_locked(shapes, &lookup, rank, error))
		return false;
	if (!lookup.frozen) {
		lookup.frozen = g_new0(Frozen, rank);
		g_hash_table_insert(shapes->arrays, g_steal_pointer(&lookup.key), lookup.frozen);
	}
	for (size_t d = 0; d < array->rank; d++)
		lookup.frozen[d].tile = tile[d];
	for (size_t axis = 0; axis < array->stored->rank; axis++)
		follow(&lookup.frozen[axis], array->indices[axis]);
	g_tree_replace(shapes->provenances, g_steal_pointer(&lookup.place),
	               g_steal_pointer(&lookup.provenance));
	return true;
}
