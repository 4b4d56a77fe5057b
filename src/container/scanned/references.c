#include "zarrfs/container/scanned/references.h"

#include "zarrfs/container/scanned/scan.h"
#include "zarrfs/format/header.h"
#include "zarrfs/format/scanners.h"

/*
 * A store whose keys are the paths of variables, and whose objects are their lists of chunks. So an
 * index is loaded, cached and shared as any manifest is.
 */
typedef struct {
	ZfStore store;
	const struct Scanned *scanned;
} Indexes;

typedef struct Scanned {
	ZfReferences references;
	ZfContainerFile file;
	bool is_settled;
	GHashTable *maps; /* by path */
	Indexes indexes;
} Scanned;

typedef struct {
	ZfFetchDone *done;
	void *context;
	bool is_settled;
} Listing;

static void end_listing(ZfFetched *fetched, void *context)
{
	g_autofree Listing *listing = context;

	if (zf_error_is(fetched->error, CHANGED)) {
		g_clear_error(&fetched->error);
		zf_fail_changed_since_scan(&fetched->error);
	}
	fetched->is_checkable = listing->is_settled;
	listing->done(fetched, listing->context);
}

static void fetch_index(ZfStore *store, const ZfFetch *fetch, ZfFetchDone *done, void *context)
{
	const Scanned *scanned = ((Indexes *)store)->scanned;
	const ZfChunkMap *map = g_hash_table_lookup(scanned->maps, fetch->key);

	zf_scan_start(&(ZfScanSpec){ .file = &scanned->file,
	                             .scanner = zf_scan_hdf5_index,
	                             .subject = map->index,
	                             .is_unwanted = fetch->is_unwanted },
	              end_listing,
	              g_memdup2(&(Listing){ done, context, scanned->is_settled }, sizeof(Listing)));
}

static void free_nothing(ZfStore *store)
{
}

void zf_init_manifest_store(ZfStore *store, const ZfBackend *backend, ZfStore *file)
{
	*store = (ZfStore){
		.backend = backend,
		.options = file->options,
		.io = file->io,
		.carrier = file,
		.address.name = g_strdup(zf_store_name(file)),
		.identity = g_strconcat(zf_store_identity(file), "\nindexes " ZF_SCAN_FORMAT, NULL),
	};
	g_mutex_init(&store->lock);
	g_cond_init(&store->drained);
}

static ZfReference refer_to(const Scanned *scanned, ZfStore *store, const char *key)
{
	return (ZfReference){ .store = store,
		              .key = g_strdup(key),
		              .version = scanned->file.version,
		              .is_named_by_version = scanned->is_settled };
}

static void find_manifest(ZfReferences *references, const ZfArray *array, uint64_t object,
                          ZfReference *manifest)
{
	Scanned *scanned = (Scanned *)references;
	const ZfChunkMap *map = g_hash_table_lookup(scanned->maps, array->path);

	if (!map || !map->index)
		return;
	*manifest = refer_to(scanned, &scanned->indexes.store, array->path);
	manifest->length = ZF_WHOLE_FILE;
	zf_product(array->grid, array->rank, sizeof(ZfChunkPlace), &manifest->likely_size);
	manifest->likely_size = MIN(manifest->likely_size, scanned->file.size);
}

GBytes *zf_copy_manifest(const char *key, GBytes *stored, ZfMemory *memory, GError **error)
{
	size_t size = g_bytes_get_size(stored);
	char *counted = zf_buffer_new(memory, size, error);

	return counted ? zf_buffer_seal(memcpy(counted, g_bytes_get_data(stored, NULL), size), size)
	               : NULL;
}

static bool find(ZfReferences *references, const ZfArray *array, uint64_t object, GBytes *manifest,
                 ZfReference *reference, GError **error)
{
	const Scanned *scanned = (Scanned *)references;
	const ZfChunkMap *map = g_hash_table_lookup(scanned->maps, array->path);
	ZfChunkPlace place =
	        map ? zf_chunk_map_find(map, manifest, array, object) : (ZfChunkPlace){ 0 };

	if (!map ||
	    (map->contents && (place.offset > g_bytes_get_size(map->contents) ||
	                       place.size > g_bytes_get_size(map->contents) - place.offset)))
		return zf_fail(error, FAILED, "the kept copy of the file's header is damaged");
	if (place.size == 0)
		return true;
	if (map->contents) {
		reference->bytes = g_bytes_new_from_bytes(map->contents, place.offset, place.size);
	} else {
		*reference = refer_to(scanned, scanned->file.store, ZF_OWN_KEY);
		reference->offset = place.offset;
		reference->length = place.size;
	}
	reference->skipped_filters = place.skipped;
	reference->is_odd =
	        place.skipped || (!map->list && !map->index && place.size < array->chunk_bytes);
	return true;
}

static GBytes *decode_odd(const ZfArray *array, const ZfReference *reference, GBytes *stored,
                          ZfMemory *memory, GError **error)
{
	return zf_decode_odd_chunk(array->node.metadata, reference->skipped_filters, stored, memory,
	                           error);
}

static void free_scanned(ZfReferences *references)
{
	Scanned *scanned = (Scanned *)references;

	zf_store_free(&scanned->indexes.store);
	g_hash_table_destroy(scanned->maps);
	zf_container_file_clear(&scanned->file);
	g_free(scanned);
}

ZfReferences *zf_scanned_references_new(const ZfContainerFile *file, const cJSON *maps,
                                        bool is_settled)
{
	static const ZfReferenceKind kind = { .find = find,
		                              .find_manifest = find_manifest,
		                              .decode_manifest = zf_copy_manifest,
		                              .decode_odd = decode_odd,
		                              .free = free_scanned };
	static const ZfBackend backend = { .fetch = fetch_index, .free = free_nothing };
	Scanned *scanned = g_new0(Scanned, 1);

	zf_references_init(&scanned->references, &kind);
	scanned->file = (ZfContainerFile){ file->store, g_strdup(file->version), file->size };
	scanned->is_settled = is_settled;
	scanned->maps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
	                                      (GDestroyNotify)zf_chunk_map_free);
	for (const cJSON *map = cJSON_IsObject(maps) ? maps->child : NULL; map; map = map->next)
		g_hash_table_insert(scanned->maps, g_strdup(map->string), zf_chunk_map_parse(map));
	zf_init_manifest_store(&scanned->indexes.store, &backend, file->store);
	scanned->indexes.scanned = scanned;
	return &scanned->references;
}

static gboolean is_not_among(void *path, void *map, void *paths)
{
	return !g_hash_table_contains(paths, path);
}

void zf_scanned_references_keep(ZfReferences *references, const GPtrArray *arrays)
{
	g_autoptr(GHashTable) paths = g_hash_table_new(g_str_hash, g_str_equal);

	ZF_EACH (ZfArray, array, arrays)
		g_hash_table_add(paths, array->path);
	g_hash_table_foreach_remove(((Scanned *)references)->maps, is_not_among, paths);
}
