/* An Icechunk repository as a container: one snapshot of it. */
#include "zarrfs/container/kinds.h"

#include "zarrfs/container/icechunk/history.h"
#include "zarrfs/container/icechunk/repo_file.h"
#include "zarrfs/container/icechunk/virtual.h"
#include "zarrfs/zarr/storage.h"

typedef struct {
	ZfReferences references;
	ZfIcechunkHistory history;
	ZfIcechunkCommit commit;
	ZfIcechunkArrays *arrays;
	GPtrArray *containers; /* of virtual chunks */
	ZfTargets *targets;
} Repository;

static ZfReference own_file(const Repository *repository, const char *folder, ZfIcechunkId id)
{
	return (ZfReference){ .store = repository->history.store,
		              .key = g_strconcat(folder, id.text, NULL),
		              .length = ZF_WHOLE_FILE,
		              .is_immutable = true };
}

static void find_manifest(ZfReferences *references, const ZfArray *array, uint64_t object,
                          ZfReference *manifest)
{
	const Repository *repository = (Repository *)references;
	uint64_t index[ZF_MAX_RANK], size;
	ZfIcechunkId id;

	zf_array_object_index(array, object, index);
	if (zf_icechunk_find_manifest(repository->arrays, array->path, index, &id, &size)) {
		*manifest = own_file(repository, "manifests/", id);
		manifest->likely_size = size;
	}
}

static bool find(ZfReferences *references, const ZfArray *array, uint64_t object, GBytes *manifest,
                 ZfReference *reference, GError **error)
{
	const Repository *repository = (Repository *)references;
	uint64_t index[ZF_MAX_RANK];
	ZfIcechunkRef ref = { 0 };

	zf_array_object_index(array, object, index);

	bool ok = !manifest ||
	          zf_icechunk_manifest_find(manifest,
	                                    zf_icechunk_node_id(repository->arrays, array->path),
	                                    array->rank, index, &ref, error);
	g_autofree char *location = ref.location;

	if (ok && location)
		return zf_virtual_resolve(repository->containers, repository->targets, &ref,
		                          reference, error);
	if (ok && ref.bytes)
		reference->bytes = g_bytes_new(ref.bytes, ref.length);
	if (ok && ref.chunk_id) {
		*reference = own_file(repository, "chunks/", zf_icechunk_id(ref.chunk_id));
		reference->offset = ref.offset;
		reference->length = ref.length;
		zf_targets_guard_links(repository->targets, &reference->store, &reference->key);
	}
	return ok;
}

static void free_repository(ZfReferences *references)
{
	Repository *repository = (Repository *)references;

	g_clear_pointer(&repository->arrays, zf_icechunk_arrays_free);
	g_clear_pointer(&repository->containers, g_ptr_array_unref);
	g_bytes_unref(repository->history.repo);
	g_free(repository);
}

static cJSON *list_names(const Repository *repository, bool wants_tags)
{
	g_autoptr(GPtrArray) names = zf_icechunk_list(&repository->history, wants_tags);
	cJSON *list = names ? cJSON_CreateArray() : cJSON_CreateNull();

	for (guint i = 0; names && i < names->len; i++)
		cJSON_AddItemToArray(list, cJSON_CreateString(names->pdata[i]));
	return list;
}

static void describe(const ZfContainer *container, cJSON *info)
{
	const Repository *repository = (Repository *)container->references;
	const ZfIcechunkCommit *commit = &repository->commit;
	g_autoptr(GDateTime) time =
	        g_date_time_new_from_unix_utc(commit->written_at / G_USEC_PER_SEC);
	g_autofree char *date = time ? g_date_time_format_iso8601(time) : g_strdup("");
	g_autofree char *message = g_utf8_make_valid(commit->message, -1);
	cJSON *revision = cJSON_AddObjectToObject(info, "revision");

	cJSON_AddStringToObject(revision, "snapshot", commit->id.text);
	cJSON_AddStringToObject(revision, "written_at", date);
	cJSON_AddStringToObject(revision, "message", message);
	cJSON_AddItemToObject(info, "branches", list_names(repository, false));
	cJSON_AddItemToObject(info, "tags", list_names(repository, true));
}

static Repository *start(ZfContainer *container, ZfOrigin *origin)
{
	static const ZfReferenceKind kind = { .find = find,
		                              .find_manifest = find_manifest,
		                              .decode_manifest = zf_icechunk_manifest_decode,
		                              .free = free_repository };
	Repository *repository = g_new0(Repository, 1);

	zf_references_init(&repository->references, &kind);
	repository->history.store = origin->store;
	container->kind = "icechunk";
	container->references = &repository->references;
	container->describe = describe;
	container->hierarchy = zf_hierarchy_new(container->charge);
	return repository;
}

/* Moves a file from the budget's buffers to the dataset's metadata, by whose size it is closed. */
static GBytes *keep(ZfContainer *container, GBytes *buffer)
{
	g_autoptr(GBytes) taken = buffer;

	if (!taken)
		return NULL;
	zf_charge_hold(container->charge, g_bytes_get_size(taken));
	return g_bytes_new(g_bytes_get_data(taken, NULL), g_bytes_get_size(taken));
}

static bool read_snapshot(ZfContainer *container, ZfOrigin *origin, GError **error)
{
	Repository *repository = (Repository *)container->references;
	g_autoptr(GBytes) snapshot =
	        keep(container,
	             zf_icechunk_resolve(&repository->history, origin->options->revision, error));

	if (!snapshot || !zf_icechunk_read_commit(snapshot, &repository->commit, error))
		return false;
	container->hierarchy->modified = repository->commit.written_at / G_USEC_PER_SEC;
	repository->arrays = zf_icechunk_read_nodes(snapshot, container->hierarchy, error);
	if (!repository->arrays) {
		g_prefix_error(error, "snapshots/%s: ", repository->commit.id.text);
		return false;
	}

	g_autoptr(cJSON) config = zf_icechunk_read_config(&repository->history, error);

	repository->targets = config ? zf_origin_targets(origin, error) : NULL;
	if (!repository->targets)
		return false;
	repository->containers = zf_virtual_containers_new(config);
	container->warning =
	        zf_virtual_containers_check(repository->containers, repository->targets);
	return true;
}

bool zf_icechunk_1_open(ZfContainer *container, ZfOrigin *origin, const ZfFetched *mark,
                        GError **error)
{
	return zf_icechunk_parse_ref(mark->bytes, &start(container, origin)->history.main, error) &&
	       read_snapshot(container, origin, error);
}

bool zf_icechunk_2_open(ZfContainer *container, ZfOrigin *origin, const ZfFetched *mark,
                        GError **error)
{
	ZfIcechunkHistory *history = &start(container, origin)->history;

	history->repo = keep(container, zf_icechunk_unpack(mark->bytes, ZF_ICECHUNK_REPO,
	                                                   zf_store_memory(origin->store), error));
	if (history->repo && zf_icechunk_repo_check(history->repo, error))
		return read_snapshot(container, origin, error);
	g_prefix_error(error, "repo: ");
	return false;
}
