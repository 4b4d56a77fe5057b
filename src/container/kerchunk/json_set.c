/* A Kerchunk set in JSON as a container. All of its references are in memory. */
#include "zarrfs/container/kinds.h"

#include <sys/stat.h>

#include "zarrfs/base/error.h"
#include "zarrfs/container/kerchunk/arrays.h"
#include "zarrfs/container/kerchunk/json.h"
#include "zarrfs/container/kerchunk/unwritten.h"
#include "zarrfs/format/scanners.h"
#include "zarrfs/zarr/storage.h"

#define MAX_REFERENCES 30000000
#define MOST_DATES 1000 /* of local files, to look at when the set is opened */

typedef struct {
	ZfReferences references;
	ZfTargets *targets;
	ZfKerchunkTable table;
} Set;

static bool find_key(const Set *set, const ZfArray *array, uint64_t object, char separator,
                     ZfKerchunkValue *value)
{
	g_autofree char *key =
	        zf_array_key(array, zf_kerchunk_referenced_object(array, object), separator);

	return zf_kerchunk_table_find(&set->table, key, value);
}

static bool find(ZfReferences *references, const ZfArray *array, uint64_t object, GBytes *manifest,
                 ZfReference *reference, GError **error)
{
	const Set *set = (Set *)references;
	ZfKerchunkValue value;
	bool is_found =
	        find_key(set, array, object, array->storage->separator, &value) ||
	        (array->storage->separator_is_assumed && find_key(set, array, object, '/', &value));

	return !is_found || (zf_kerchunk_resolve(&value, set->targets, reference, error) &&
	                     zf_kerchunk_narrow(array, object, reference, error));
}

static void free_set(ZfReferences *references)
{
	zf_kerchunk_table_clear(&((Set *)references)->table);
	g_free(references);
}

/* A set made from a Zarr store may refer to its documents too. */
static GBytes *read_document(const Set *set, const char *key, GError **error)
{
	g_auto(ZfReference) reference = { 0 };
	ZfKerchunkValue value;

	if (!zf_kerchunk_table_find(&set->table, key, &value) ||
	    !zf_kerchunk_resolve(&value, set->targets, &reference, error) || reference.bytes)
		return g_steal_pointer(&reference.bytes);

	bool is_whole = value.length == ZF_WHOLE_FILE;

	if (!is_whole && (value.length == 0 || value.length > ZF_MAX_DOCUMENT_SIZE))
		return zf_fail_null(error, INVALID,
		                    "the document is empty, or past the limit of 256 MiB");

	g_auto(ZfFetched) fetched = zf_store_fetch_now(
	        reference.store, &(ZfFetch){ .key = reference.key,
	                                     .extent = is_whole ? ZF_WHOLE : ZF_SPAN,
	                                     .offset = value.offset,
	                                     .length = MIN(value.length, ZF_MAX_DOCUMENT_SIZE),
	                                     .urgent = true });
	g_autofree char *name = zf_target_name(reference.store, reference.key);

	if (!fetched.bytes)
		zf_set_error(error, FAILED, "%s: %s", name,
		             fetched.error ? fetched.error->message : "the file is missing");
	return g_steal_pointer(&fetched.bytes);
}

static bool read_hierarchy(const Set *set, ZfHierarchy *hierarchy, GError **error)
{
	hierarchy->format = zf_kerchunk_format(set->table.documents);
	ZF_EACH (char, key, set->table.documents) {
		if (zf_document_format(key) != hierarchy->format)
			continue;

		g_autoptr(GBytes) text = read_document(set, key, error);

		if (!text)
			zf_kerchunk_prefix_key(error, key);
		if (!text || !zf_hierarchy_add(hierarchy, key, g_bytes_get_data(text, NULL),
		                               g_bytes_get_size(text), error))
			return false;
	}
	zf_kerchunk_cut_large_arrays(hierarchy);
	if (!set->table.has_whole_files)
		zf_kerchunk_add_default_fills(hierarchy);
	return hierarchy->format != 0 ||
	       zf_fail(error, INVALID,
	               "this JSON is no Kerchunk set: none of its keys is a .zarray, .zgroup or zarr.json");
}

/* A remote file, and one whose own header can tell more than its date, waits until it is read. */
static char *find_newer_file(const Set *set, int64_t set_date)
{
	const GPtrArray *urls = set->table.urls;
	guint step = (guint)zf_div_up(urls->len, MOST_DATES);
	char *warning = NULL;

	for (guint left = urls->len; left > 0 && !warning; left -= MIN(left, step)) {
		ZfTargetFile target = { 0 };
		bool is_found =
		        zf_targets_find(set->targets, urls->pdata[left - 1], NULL, &target, NULL);
		g_autofree char *key = target.key, *path = g_strconcat("/", key, NULL);
		struct stat status;

		if (is_found && target.is_local && !target.is_mapped &&
		    !zf_is_named_as_data_file(key) && stat(path, &status) == 0)
			warning =
			        zf_target_age_warning(target.store, key, status.st_mtime, set_date);
	}
	return warning;
}

bool zf_kerchunk_json_open(ZfContainer *container, ZfOrigin *origin, const ZfFetched *mark,
                           GError **error)
{
	static const ZfReferenceKind kind = { .find = find, .free = free_set };
	g_auto(ZfContainerFile) file = { 0 };
	Set *set = g_new0(Set, 1);

	zf_references_init(&set->references, &kind);
	zf_kerchunk_table_init(&set->table, MAX_REFERENCES, container->charge);
	container->kind = "kerchunk";
	container->references = &set->references;
	container->hierarchy = zf_hierarchy_new(container->charge);
	container->hierarchy->modified = mark->modified;
	zf_charge_reserve(container->charge, MIN(mark->size, ZF_GIB)); /* for its text */
	if (!zf_container_file_open(&file, origin->store, mark, error) ||
	    !zf_kerchunk_parse(&set->table, &file, error))
		return false;
	set->targets = zf_origin_targets(origin, error);
	if (!set->targets)
		return false;
	for (guint i = 0; i < set->table.urls->len; i++) {
		if (!zf_targets_check(set->targets, set->table.urls->pdata[i], NULL, error)) {
			zf_kerchunk_table_prefix_user(&set->table, i, error);
			return false;
		}
	}
	container->warning = find_newer_file(set, mark->modified);
	return read_hierarchy(set, container->hierarchy, error) &&
	       zf_kerchunk_check_keys(container->hierarchy, set->table.keys, error);
}
