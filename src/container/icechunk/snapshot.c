#include "zarrfs/container/icechunk/snapshot.h"

/* The slots and structs of snapshot.fbs. */
enum { ID, PARENT_ID, NODES, FLUSHED_AT, MESSAGE, MANIFEST_FILES = 6, MANIFEST_FILES_2 };
enum { NODE_ID, NODE_PATH, NODE_DOCUMENT, NODE_KIND, NODE_DATA };
enum { ARRAY_MANIFESTS = 2 };
enum { MANIFEST_ID, MANIFEST_EXTENTS, MANIFEST_SIZE = 1 };
enum { IS_ARRAY = 1, EXTENT_SIZE = 8, FILE_SIZE = 32, SIZE_IN_FILE = 16 };

/* The box of chunks that one manifest has of an array. */
typedef struct {
	const char *id, *extents;
	uint64_t start; /* in the first dimension */
	uint64_t reach; /* the furthest end in the first dimension, of this one and all before it */
} Coverage;

typedef struct {
	const char *node_id;
	size_t rank, count;
	Coverage manifests[]; /* by their starts in the first dimension */
} Array;

struct ZfIcechunkArrays {
	GBytes *snapshot;
	GHashTable *by_path, *manifest_sizes;
	size_t coverages;
};

bool zf_icechunk_read_commit(GBytes *snapshot, ZfIcechunkCommit *commit, GError **error)
{
	ZfFlat flat = zf_flat_of(snapshot);
	size_t root = zf_flat_root(&flat);
	const char *id = zf_flat_struct(&flat, root, ID, ZF_ICECHUNK_ID_SIZE);
	const char *parent = zf_flat_struct(&flat, root, PARENT_ID, ZF_ICECHUNK_ID_SIZE);
	const char *message = zf_flat_string(&flat, root, MESSAGE);

	*commit = (ZfIcechunkCommit){
		.id = id ? zf_icechunk_id(id) : (ZfIcechunkId){ "" },
		.parent = parent ? zf_icechunk_id(parent) : (ZfIcechunkId){ "" },
		.written_at = (int64_t)(zf_flat_number(&flat, root, FLUSHED_AT, 8) & INT64_MAX),
		.message = message ? message : "",
	};
	flat.is_damaged |= !id;
	return zf_icechunk_check(&flat, error);
}

static uint64_t bound_of(const Coverage *coverage, size_t d, bool is_end)
{
	return zf_load_le(coverage->extents + EXTENT_SIZE * d + EXTENT_SIZE / 2 * (size_t)is_end,
	                  4);
}

static int compare_starts(const void *a, const void *b)
{
	return ZF_ORDER(((const Coverage *)a)->start, ((const Coverage *)b)->start);
}

static Array *read_array(ZfIcechunkArrays *arrays, ZfFlat *flat, size_t node, size_t rank)
{
	ZfFlatVector list = zf_flat_vector(flat, zf_flat_table(flat, node, NODE_DATA),
	                                   ARRAY_MANIFESTS, ZF_FLAT_OFFSET);

	arrays->coverages += list.count; /* arrays that shared one list would take quadratic time */
	flat->is_damaged |= !list.start || arrays->coverages > flat->size / ZF_FLAT_OFFSET;

	Array *array = g_malloc(sizeof *array + list.count * sizeof(Coverage));

	*array = (Array){ .node_id = zf_flat_struct(flat, node, NODE_ID, ZF_ICECHUNK_NODE_ID_SIZE),
		          .rank = rank,
		          .count = list.count };
	flat->is_damaged |= !array->node_id;
	for (size_t n = 0; n < list.count && !flat->is_damaged; n++) {
		size_t table = zf_flat_nth_table(flat, list, n);
		ZfFlatVector extents = zf_flat_vector(flat, table, MANIFEST_EXTENTS, EXTENT_SIZE);

		array->manifests[n] = (Coverage){ .id = zf_flat_struct(flat, table, MANIFEST_ID,
			                                               ZF_ICECHUNK_ID_SIZE),
			                          .extents = flat->data + extents.start };
		flat->is_damaged |= !array->manifests[n].id || (rank > 0 && extents.count != rank);
	}
	if (flat->is_damaged || rank == 0)
		return array;
	for (size_t n = 0; n < array->count; n++)
		array->manifests[n].start = bound_of(&array->manifests[n], 0, false);
	qsort(array->manifests, array->count, sizeof(Coverage), compare_starts);
	for (size_t n = 0; n < array->count; n++)
		array->manifests[n].reach = MAX(bound_of(&array->manifests[n], 0, true),
		                                n ? array->manifests[n - 1].reach : 0);
	return array;
}

static bool read_node(ZfIcechunkArrays *arrays, ZfFlat *flat, size_t node, ZfHierarchy *hierarchy,
                      GError **error)
{
	const char *stated = zf_flat_string(flat, node, NODE_PATH);
	ZfFlatVector document = zf_flat_vector(flat, node, NODE_DOCUMENT, 1);

	flat->is_damaged |= !stated || *stated != '/';
	if (flat->is_damaged)
		return zf_icechunk_check(flat, error);

	g_autofree char *path = g_strconcat(stated + 1, stated[1] ? "/" : "", NULL);
	g_autofree char *key = g_strconcat(path, "zarr.json", NULL);

	flat->is_damaged |= g_tree_lookup(hierarchy->entries, path) != NULL;
	if (!zf_hierarchy_add(hierarchy, key, flat->data + document.start, document.count, error))
		return false;

	const ZfDescribed *entry = g_tree_lookup(hierarchy->entries, path);

	flat->is_damaged |=
	        entry->is_array != (zf_flat_number(flat, node, NODE_KIND, 1) == IS_ARRAY);
	if (entry->is_array)
		g_hash_table_insert(
		        arrays->by_path, g_steal_pointer(&path),
		        read_array(arrays, flat, node,
		                   cJSON_GetArraySize(zf_json_get(entry->node.metadata, "shape"))));
	return zf_icechunk_check(flat, error);
}

static void note_size(ZfIcechunkArrays *arrays, const char *id, uint64_t size)
{
	if (id)
		g_hash_table_insert(arrays->manifest_sizes, g_strdup(zf_icechunk_id(id).text),
		                    GSIZE_TO_POINTER(size));
}

static void read_manifest_sizes(ZfIcechunkArrays *arrays, ZfFlat *flat, size_t root)
{
	ZfFlatVector structs = zf_flat_vector(flat, root, MANIFEST_FILES, FILE_SIZE);
	ZfFlatVector tables = zf_flat_vector(flat, root, MANIFEST_FILES_2, ZF_FLAT_OFFSET);

	for (size_t n = 0; n < structs.count; n++) {
		const char *file = flat->data + structs.start + n * FILE_SIZE;

		note_size(arrays, file, zf_load_le(file + SIZE_IN_FILE, 8));
	}
	for (size_t n = 0; n < tables.count; n++) {
		size_t table = zf_flat_nth_table(flat, tables, n);

		note_size(arrays, zf_flat_struct(flat, table, MANIFEST_ID, ZF_ICECHUNK_ID_SIZE),
		          zf_flat_number(flat, table, MANIFEST_SIZE, 8));
	}
}

ZfIcechunkArrays *zf_icechunk_read_nodes(GBytes *snapshot, ZfHierarchy *hierarchy, GError **error)
{
	ZfFlat flat = zf_flat_of(snapshot);
	size_t root = zf_flat_root(&flat), text = 0;
	ZfFlatVector nodes = zf_flat_vector(&flat, root, NODES, ZF_FLAT_OFFSET);
	ZfIcechunkArrays *arrays = g_new(ZfIcechunkArrays, 1);

	*arrays = (ZfIcechunkArrays){
		.snapshot = g_bytes_ref(snapshot),
		.by_path = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
		.manifest_sizes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
	};
	hierarchy->format = 3;
	flat.is_damaged |= !nodes.start;
	read_manifest_sizes(arrays, &flat, root);

	bool ok = zf_icechunk_check(&flat, error);

	for (size_t n = 0; n < nodes.count && ok; n++) {
		size_t node = zf_flat_nth_table(&flat, nodes, n);

		text += zf_flat_vector(&flat, node, NODE_DOCUMENT, 1).count;
		flat.is_damaged |= text > flat.size; /* so nodes share their documents */
		ok = read_node(arrays, &flat, node, hierarchy, error);
	}
	if (!ok)
		g_clear_pointer(&arrays, zf_icechunk_arrays_free);
	return arrays;
}

void zf_icechunk_arrays_free(ZfIcechunkArrays *arrays)
{
	g_hash_table_destroy(arrays->by_path);
	g_hash_table_destroy(arrays->manifest_sizes);
	g_bytes_unref(arrays->snapshot);
	g_free(arrays);
}

const char *zf_icechunk_node_id(const ZfIcechunkArrays *arrays, const char *path)
{
	return ((const Array *)g_hash_table_lookup(arrays->by_path, path))->node_id;
}

static bool covers(const Coverage *coverage, size_t rank, const uint64_t *index)
{
	for (size_t d = 0; d < rank; d++)
		if (index[d] < bound_of(coverage, d, false) ||
		    index[d] >= bound_of(coverage, d, true))
			return false;
	return true;
}

static const Coverage *find_coverage(const Array *array, const uint64_t *index)
{
	if (array->rank == 0 || array->count == 0)
		return array->count ? array->manifests : NULL;

	size_t n =
	        zf_last_up_to(&array->manifests->start, sizeof(Coverage), array->count, index[0]);

	for (n++; n-- > 0 && array->manifests[n].reach > index[0];)
		if (covers(&array->manifests[n], array->rank, index))
			return &array->manifests[n];
	return NULL;
}

bool zf_icechunk_find_manifest(const ZfIcechunkArrays *arrays, const char *path,
                               const uint64_t *index, ZfIcechunkId *id, uint64_t *size)
{
	const Coverage *coverage = find_coverage(g_hash_table_lookup(arrays->by_path, path), index);

	if (!coverage)
		return false;
	*id = zf_icechunk_id(coverage->id);
	*size = GPOINTER_TO_SIZE(g_hash_table_lookup(arrays->manifest_sizes, id->text));
	return true;
}
