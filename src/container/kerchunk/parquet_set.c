/* A Kerchunk set in Parquet as a container. Each of its files is a manifest. */
#include "zarrfs/container/kinds.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/parallel.h"
#include "zarrfs/container/kerchunk/arrays.h"
#include "zarrfs/container/kerchunk/rows.h"
#include "zarrfs/container/kerchunk/unwritten.h"
#include "zarrfs/zarr/metadata.h"

#define LIKELY_ROW_SIZE 8 /* as stored */

typedef struct {
	ZfReferences references;
	ZfStore *store;
	ZfTargets *targets;
	uint64_t record_size; /* the rows of each file */
	char *version;        /* of .zmetadata */
	GHashTable *complete; /* the paths of the arrays that had all their files at the start */
} Set;

static void find_manifest(ZfReferences *references, const ZfArray *array, uint64_t object,
                          ZfReference *manifest)
{
	const Set *set = (Set *)references;

	*manifest = (ZfReference){
		.store = set->store,
		.key = g_strdup_printf("%srefs.%" PRIu64 ".parq", array->path,
		                       zf_kerchunk_referenced_object(array, object) /
		                               set->record_size),
		.length = ZF_WHOLE_FILE,
		.likely_size = MIN(set->record_size, ZF_MIB) * LIKELY_ROW_SIZE,
		.is_optional = !g_hash_table_contains(set->complete, array->path),
		.layout_key = ".zmetadata",
		.layout_version = set->version,
	};
}

static bool find(ZfReferences *references, const ZfArray *array, uint64_t object, GBytes *manifest,
                 ZfReference *reference, GError **error)
{
	const Set *set = (Set *)references;
	ZfKerchunkValue value = { 0 };
	g_autofree char *url = NULL;

	if (manifest &&
	    !zf_kerchunk_rows_get(manifest,
	                          zf_kerchunk_referenced_object(array, object) % set->record_size,
	                          &value, &url, error))
		return false;
	return (!value.url && !value.bytes) ||
	       (zf_kerchunk_resolve(&value, set->targets, reference, error) &&
	        zf_kerchunk_narrow(array, object, reference, error));
}

static void free_set(ZfReferences *references)
{
	g_free(((Set *)references)->version);
	g_hash_table_destroy(((Set *)references)->complete);
	g_free(references);
}

/* Some writers keep each document as a string. */
static bool read_hierarchy(ZfHierarchy *hierarchy, const cJSON *documents, GError **error)
{
	g_autoptr(GPtrArray) keys = g_ptr_array_new();
	const cJSON *document;

	if (!cJSON_IsObject(documents))
		return zf_fail(error, INVALID, ".zmetadata has no \"metadata\" object");
	cJSON_ArrayForEach (document, documents)
		g_ptr_array_add(keys, document->string);
	hierarchy->format = MAX(zf_kerchunk_format(keys), 2);
	cJSON_ArrayForEach (document, documents) {
		const char *key = document->string + strspn(document->string, "/");
		g_autofree char *text = cJSON_IsString(document) ? g_strdup(document->valuestring)
		                                                 : zf_json_print(document);

		if (zf_document_format(key) == hierarchy->format &&
		    !zf_hierarchy_add(hierarchy, key, text, strlen(text), error))
			return false;
	}
	zf_kerchunk_cut_large_arrays(hierarchy);
	zf_kerchunk_add_default_fills(hierarchy);
	return true;
}

/* An array's files of references. */
typedef struct {
	const char *path;
	uint64_t expected, absent, first_absent;
	bool is_complete;
} Folder;

/* A scalar, such as a grid mapping, is often never written. */
static uint64_t count_files(const Set *set, const char *path, const ZfDescribed *entry)
{
	g_autoptr(ZfArray) array =
	        entry->is_array ? zf_array_parse(path, "", &entry->node, NULL) : NULL;
	uint64_t chunks;

	if (!array || array->rank == 0 || !zf_product(array->grid, array->rank, 1, &chunks) ||
	    chunks == 0)
		return 0;
	return zf_kerchunk_referenced_object(array, chunks - 1) / set->record_size + 1;
}

static bool is_of_references(const char *name)
{
	return g_str_has_prefix(name, "refs.") && g_str_has_suffix(name, ".parq");
}

/* A folder that is not there may fail to be listed, so its parent is asked. */
static bool is_absent(ZfStore *store, const char *path)
{
	g_autofree char *bare = g_strndup(path, strlen(path) - (*path != '\0'));
	const char *slash = strrchr(bare, '/'), *name = slash ? slash + 1 : bare;
	g_autofree char *parent = g_strndup(bare, name - bare);
	g_autoptr(GPtrArray) folders = *path ? zf_store_list(store, parent, NULL) : NULL;

	return folders && !zf_has_name(folders, name);
}

static bool count_absent(void *item, void *store, GError **error)
{
	Folder *folder = item;
	g_auto(ZfListing) listing = { .wants_file = is_of_references };
	uint64_t found = 0;

	if (!zf_store_list_all(store, folder->path, &listing, NULL) &&
	    !is_absent(store, folder->path))
		return true;
	for (; found < MIN(folder->expected, listing.files->len); found++) {
		g_autofree char *name = g_strdup_printf("refs.%" PRIu64 ".parq", found);

		if (!zf_has_name(listing.files, name))
			break;
	}
	folder->first_absent = found;
	folder->is_complete = found == folder->expected;
	if (!folder->is_complete)
		folder->absent =
		        MAX(folder->expected - MIN(listing.files->len, folder->expected), 1);
	return true;
}

/*
 * Kerchunk writes no file for a block without references, and an unfinished copy lacks some too.
 * Gives a warning if any are absent, and notes the complete arrays, if the store can be listed.
 */
static char *find_absent_files(const Set *set, const ZfHierarchy *hierarchy)
{
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
	const Folder *first = NULL;
	uint64_t absent = 0;

	for (GTreeNode *at = g_tree_node_first(hierarchy->entries); at; at = g_tree_node_next(at)) {
		Folder folder = { .path = g_tree_node_key(at) };

		folder.expected = count_files(set, folder.path, g_tree_node_value(at));
		if (folder.expected > 0)
			g_ptr_array_add(folders, g_memdup2(&folder, sizeof folder));
	}
	zf_call_for_each(zf_store_threads(set->store), folders, count_absent, set->store, NULL);
	ZF_EACH (Folder, folder, folders) {
		first = first || folder->absent == 0 ? first : folder;
		absent += folder->absent;
		if (folder->is_complete)
			g_hash_table_add(set->complete, g_strdup(folder->path));
	}
	return first ? g_strdup_printf(
	                       "%srefs.%" PRIu64 ".parq is absent, of %" PRIu64
	                       " such files in all, so their chunks read as fill; if the set is a copy, check that it is whole",
	                       first->path, first->first_absent, absent)
	             : NULL;
}

/* Without a record_size it is a Zarr store's, which --no-consolidated has had ignored. */
bool zf_kerchunk_parquet_open(ZfContainer *container, ZfOrigin *origin, const ZfFetched *mark,
                              GError **error)
{
	static const ZfReferenceKind kind = { .find = find,
		                              .find_manifest = find_manifest,
		                              .decode_manifest = zf_kerchunk_rows_decode,
		                              .free = free_set };
	g_autoptr(cJSON) root = zf_json_parse(g_bytes_get_data(mark->bytes, NULL),
	                                      g_bytes_get_size(mark->bytes), NULL);
	Set set = { .store = origin->store };

	if (!zf_json_get(root, "record_size"))
		return false;
	if (!zf_json_to_uint(zf_json_get(root, "record_size"), &set.record_size) ||
	    set.record_size == 0)
		return zf_fail(error, INVALID, "the record_size in .zmetadata is no count of rows");
	set.targets = zf_origin_targets(origin, error);
	if (!set.targets)
		return false;
	set.version = g_strdup(mark->version);
	set.complete = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	container->kind = "kerchunk";
	container->references = g_memdup2(&set, sizeof set);
	zf_references_init(container->references, &kind);
	container->hierarchy = zf_hierarchy_new(container->charge);
	container->hierarchy->modified = mark->modified;
	if (!read_hierarchy(container->hierarchy, zf_json_get(root, "metadata"), error))
		return false;
	container->warning = find_absent_files(&set, container->hierarchy);
	return true;
}
