#include "zarrfs/container/kerchunk/completeness.h"

#include <inttypes.h>

#include "zarrfs/base/parallel.h"
#include "zarrfs/base/util.h"
#include "zarrfs/container/kerchunk/arrays.h"
#include "zarrfs/zarr/metadata.h"

/* An array's files of references. */
typedef struct {
	const char *path;
	uint64_t expected, absent, first_absent;
	bool is_complete;
} Folder;

typedef struct {
	GPtrArray *folders;
	uint64_t record_size;
} Census;

/* A scalar, such as a grid mapping, is often never written. */
static gboolean add_folder(void *path, void *value, void *context)
{
	const ZfDescribed *entry = value;
	const Census *census = context;
	ZfArray *array = entry->is_array ? zf_array_parse(path, "", &entry->node, NULL) : NULL;
	uint64_t chunks;

	if (array && array->rank > 0 && zf_product(array->grid, array->rank, 1, &chunks) &&
	    chunks > 0) {
		Folder folder = { .path = path,
			          .expected = zf_kerchunk_referenced_object(array, chunks - 1) /
			                              census->record_size +
			                      1 };

		g_ptr_array_add(census->folders, g_memdup2(&folder, sizeof folder));
	}
	g_clear_pointer(&array, zf_array_free);
	return false;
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
	for (uint64_t number = 0; number < folder->expected && found < listing.files->len;
	     number++) {
		g_autofree char *name = g_strdup_printf("refs.%" PRIu64 ".parq", number);

		if (!zf_has_name(listing.files, name))
			break;
		found++;
	}
	folder->first_absent = found;
	folder->is_complete = found == folder->expected;
	folder->absent =
	        found < folder->expected
	                ? MAX(folder->expected - MIN(listing.files->len, folder->expected), 1)
	                : 0;
	return true;
}

char *zf_kerchunk_find_absent_files(ZfStore *store, const ZfHierarchy *hierarchy,
                                    uint64_t record_size, GHashTable *complete)
{
	g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
	const Folder *first = NULL;
	uint64_t absent = 0;

	g_tree_foreach(hierarchy->entries, add_folder,
	               &(Census){ .folders = folders, .record_size = record_size });
	zf_call_for_each(zf_store_threads(store), folders, count_absent, store, NULL);
	ZF_EACH (Folder, folder, folders) {
		first = first || folder->absent == 0 ? first : folder;
		absent += folder->absent;
		if (folder->is_complete)
			g_hash_table_add(complete, g_strdup(folder->path));
	}
	return first ? g_strdup_printf(
	                       "%srefs.%" PRIu64 ".parq is absent, of %" PRIu64
	                       " such files in all, so their chunks read as fill; if the set is a copy, check that it is whole",
	                       first->path, first->first_absent, absent)
	             : NULL;
}
