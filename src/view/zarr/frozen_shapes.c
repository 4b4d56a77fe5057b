#include "zarrfs/view/zarr/frozen_shapes.h"

#include "zarrfs/base/checksum.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/view/zarr/provenance.h"

#define BUDGET_SHARE 4    /* one in so many bytes, at most */
#define TABLE_OVERHEAD 64 /* of an entry: its slots and the heap's headers */

struct ZfFrozenShapes {
	ZfMemory *memory;
	GMutex lock;
	GHashTable *arrays; /* each a Frozen for every stored dimension */
	GTree *provenances; /* by folder and path */
	size_t footprint;
	atomic_bool has_reader;
};

/* Nothing is ever forgotten, so of indices that may take megabytes it keeps a digest. */
typedef struct {
	uint64_t tile;
	uint64_t length; /* of the longest indices so far */
	ZfSegment first;
	uint64_t digest;
} Frozen;

static int compare_keys(const void *a, const void *b, void *unused)
{
	return strcmp(a, b);
}

ZfFrozenShapes *zf_frozen_shapes_new(ZfMemory *memory)
{
	ZfFrozenShapes *shapes = g_new0(ZfFrozenShapes, 1);

	g_mutex_init(&shapes->lock);
	shapes->memory = memory;
	shapes->arrays = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	shapes->provenances = g_tree_new_full(compare_keys, NULL, g_free, g_free);
	return shapes;
}

void zf_frozen_shapes_free(ZfFrozenShapes *shapes)
{
	zf_memory_refund(shapes->memory, shapes->footprint);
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

static bool follow(Frozen *frozen, const ZfIndices *now, GError **error)
{
	if (!starts_alike(frozen, now))
		return zf_fail(
		        error, CHANGED,
		        "a refresh has moved the start of the selection, which would mislead a Zarr reader "
		        "from before it; read a netCDF file, or select from a fixed start");
	if (now->length > frozen->length)
		*frozen = (Frozen){ .tile = frozen->tile,
			            .length = now->length,
			            .first = now->segments[0],
			            .digest = digest_of(now, now->length) };
	return true;
}

static Frozen *freeze(ZfFrozenShapes *shapes, const char *key, const ZfArray *array,
                      const uint64_t *tile, GError **error)
{
	size_t count = MAX(array->stored->rank, 1);
	size_t footprint = TABLE_OVERHEAD + strlen(key) + count * sizeof(Frozen);

	if (shapes->footprint + footprint > zf_memory_limit(shapes->memory) / BUDGET_SHARE)
		return zf_fail_null(
		        error, UNSUPPORTED,
		        "the shapes of the Zarr views that have been opened fill a quarter of --memory; "
		        "read a netCDF file, or mount again");

	Frozen *frozen = g_new0(Frozen, count);

	for (size_t d = 0; d < array->rank; d++)
		frozen[d].tile = tile[d];
	g_hash_table_insert(shapes->arrays, g_strdup(key), frozen);
	shapes->footprint += footprint;
	zf_memory_charge(shapes->memory, footprint);
	return frozen;
}

void zf_frozen_shapes_note_reader(ZfFrozenShapes *shapes)
{
	shapes->has_reader = true;
}

bool zf_frozen_shapes_have_reader(ZfFrozenShapes *shapes, const char *folder)
{
	ZF_LOCK_SCOPE(&shapes->lock);
	GTreeNode *first = g_tree_lower_bound(shapes->provenances, folder);

	return shapes->has_reader && first && g_str_has_prefix(g_tree_node_key(first), folder);
}

static bool follow_stores_locked(ZfFrozenShapes *shapes, const char *folder, const ZfArray *array,
                                 const ZfRole *role, GError **error)
{
	g_autofree char *key = g_strjoin("/", folder ? folder : "", array->path, array->name, NULL);
	g_autofree ZfProvenance *now = zf_provenance_new(array, role);
	const ZfProvenance *before = g_tree_lookup(shapes->provenances, key);

	if (before && shapes->has_reader && !zf_provenance_continues(before, now))
		return zf_fail(
		        error, CHANGED,
		        "a refresh has moved the stores of %s, or changed how its values are written, which would mislead a Zarr reader from before it; read a netCDF file, or mount again",
		        array->name);

	size_t growth =
	        (now->count - MIN(now->count, before ? before->count : 0)) * sizeof *now->stores +
	        (before ? 0 : TABLE_OVERHEAD + strlen(key));

	shapes->footprint += growth;
	zf_memory_charge(shapes->memory, growth);
	g_tree_replace(shapes->provenances, g_steal_pointer(&key), g_steal_pointer(&now));
	return true;
}

bool zf_frozen_shapes_apply(ZfFrozenShapes *shapes, const char *folder, ZfPurpose purpose,
                            const ZfArray *array, const ZfRole *role, uint64_t *tile,
                            GError **error)
{
	ZF_LOCK_SCOPE(&shapes->lock);
	g_autofree char *key =
	        g_strdup_printf("%d %zu %zu %u %s/%s/%s", purpose, array->rank, array->stored->rank,
	                        array->type.size, folder ? folder : "", array->path, array->name);
	Frozen *frozen = g_hash_table_lookup(shapes->arrays, key);

	if (!frozen && !(frozen = freeze(shapes, key, array, tile, error)))
		return false;
	for (size_t d = 0; d < array->rank; d++)
		tile[d] = frozen[d].tile;
	for (size_t axis = 0; axis < array->stored->rank; axis++)
		if (!follow(&frozen[axis], array->indices[axis], error))
			return false;
	return follow_stores_locked(shapes, folder, array, role, error);
}
