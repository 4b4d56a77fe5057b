/* A Kerchunk set in Parquet as a container. Each of its files is a manifest. */
#include "zarrfs/container/kinds.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/container/kerchunk/arrays.h"
#include "zarrfs/container/kerchunk/completeness.h"
#include "zarrfs/container/kerchunk/rows.h"
#include "zarrfs/container/kerchunk/unwritten.h"

#define LIKELY_ROW_SIZE 8 /* as stored */

typedef struct {
	ZfReferences references;
	ZfStore *store;
	ZfTargets *targets;
	uint64_t record_size; /* the rows of each file */
	char *version;        /* of .zmetadata */
	GHashTable
	        *complete; /* the paths of the arrays that had all their files when it was opened */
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
	container->warning = zf_kerchunk_find_absent_files(set.store, container->hierarchy,
	                                                   set.record_size, set.complete);
	return true;
}
