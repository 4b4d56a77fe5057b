#include "model_store.h"

#include <zstd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/zarr/metadata.h"

#define CODECS "{\"name\":\"bytes\",\"configuration\":{\"endian\":\"little\"}}"
#define ARRAY                                                                                   \
	"{\"shape\":[%d,%d],\"data_type\":\"int32\",\"fill_value\":0,\"chunk_grid\":{\"name\":" \
	"\"regular\",\"configuration\":{\"chunk_shape\":[%d,%d]}},\"codecs\":[%s]}"
#define SHARDING                                                                             \
	"{\"name\":\"sharding_indexed\",\"configuration\":{\"chunk_shape\":[1," G_STRINGIFY( \
	        MODEL_COLUMNS) "],\"codecs\":[" CODECS                                       \
	                       ",{\"name\":\"zstd\"}],\"index_codecs\":[" CODECS "]}}"
#define RUN 16 /* of equal values, so that chunks are worth keeping as stored */
#define VERSION_SHIFT 16
#define MANIFESTS "manifests/" /* and a digit for each row's version, which is also its content */

static const char *const paths[MODEL_LAYOUTS] = { "plain/", "sharded/", "revised/" };

typedef struct {
	ZfTask task; /* first, for its callback */
	ModelStore *store;
	ModelClient *client; /* or NULL */
	ZfFetch fetch;
	ZfFetchDone *done;
	void *context;
} Fetch;

int32_t model_value(const ModelStore *store, uint64_t element, uint32_t version)
{
	return (int32_t)(version << VERSION_SHIFT | store->number << 14 | element / RUN);
}

uint32_t model_version_of(int32_t value)
{
	return (uint32_t)value >> VERSION_SHIFT;
}

ZfArray *model_array_new(ModelLayout layout, cJSON **metadata)
{
	bool is_sharded = layout == MODEL_SHARDED;
	g_autofree char *text = g_strdup_printf(
	        ARRAY, MODEL_ROWS, MODEL_COLUMNS, is_sharded ? MODEL_ROWS_IN_SHARD : 1,
	        MODEL_COLUMNS, is_sharded ? SHARDING : CODECS ",{\"name\":\"zstd\"}");

	*metadata = zf_json_parse(text, strlen(text), NULL);
	return zf_array_parse(paths[layout], "a", &(ZfNode){ .format = 3, .metadata = *metadata },
	                      NULL);
}

static void append_chunk(GByteArray *object, const ModelStore *store, uint64_t row,
                         uint32_t version)
{
	int32_t values[MODEL_COLUMNS];
	char packed[2 * sizeof values];

	for (uint64_t column = 0; column < MODEL_COLUMNS; column++)
		values[column] = model_value(store, row * MODEL_COLUMNS + column, version);
	g_byte_array_append(object, (guint8 *)packed,
	                    ZSTD_compress(packed, sizeof packed, values, sizeof values, 1));
}

static GByteArray *make_object(const ModelStore *store, bool is_sharded, uint64_t number,
                               uint32_t version)
{
	GByteArray *object = g_byte_array_new();
	uint64_t index[MODEL_ROWS_IN_SHARD][2], rows = is_sharded ? MODEL_ROWS_IN_SHARD : 1;

	for (uint64_t i = 0; i < rows; i++) {
		index[i][0] = object->len;
		append_chunk(object, store, number * rows + i, version);
		index[i][1] = object->len - index[i][0];
	}
	return is_sharded ? g_byte_array_append(object, (guint8 *)index, sizeof index) : object;
}

/* The file of a revised chunk has its version at the end of its key, where the others have a 0. */
static GByteArray *find_object(ModelStore *store, const char *key, uint64_t *number,
                               uint32_t *version)
{
	ModelLayout layout = 0;
	char *rest;

	if (g_str_has_prefix(key, MANIFESTS))
		return g_byte_array_append(g_byte_array_new(),
		                           (const guint8 *)key + strlen(MANIFESTS), MODEL_ROWS);
	while (layout < MODEL_REVISED && !g_str_has_prefix(key, paths[layout]))
		layout++;
	*number = g_ascii_strtoull(strstr(key, "/c/") + strlen("/c/"), &rest, 10);
	g_mutex_lock(&store->lock);
	*version = layout == MODEL_REVISED ? rest[1] - '0' : store->versions[layout][*number];
	g_mutex_unlock(&store->lock);
	return make_object(store, layout == MODEL_SHARDED, *number, *version);
}

static bool is_failing(ModelStore *store)
{
	ZF_LOCK_SCOPE(&store->lock);

	return g_rand_double(store->random) < store->failing;
}

static bool answer(ModelStore *store, ModelClient *client, const ZfFetch *fetch, ZfFetched *result)
{
	uint64_t number = 0, offset, length;
	uint32_t version = 0;
	g_autoptr(GByteArray) object = find_object(store, fetch->key, &number, &version);

	result->version = g_strdup_printf("%u", version);
	result->is_checkable = true;
	if (fetch->is_unwanted && *fetch->is_unwanted)
		return zf_fail_cancelled(&result->error);
	if (is_failing(store))
		return zf_fail(&result->error, FAILED, "a fault");
	if (fetch->version && !zf_is(fetch->version, result->version))
		return zf_fail_changed(&result->error);
	if (client)
		client->was_told[number][version] = true;
	if (!zf_fetch_resolve(fetch, object->len, &offset, &length, &result->error))
		return false;
	result->bytes =
	        zf_buffer_seal(memcpy(zf_buffer_new(store->store.io->context.memory, length, NULL),
	                              object->data + offset, length),
	                       length);
	return true;
}

static void run_fetch(ZfTask *task)
{
	g_autofree Fetch *fetch = (Fetch *)task;
	g_auto(ZfFetched) result = { 0 };

	answer(fetch->store, fetch->client, &fetch->fetch, &result);
	fetch->done(&result, fetch->context);
	zf_fetch_clear(&fetch->fetch);
}

static void model_fetch(ZfStore *base, const ZfFetch *fetch, ZfFetchDone *done, void *context)
{
	ModelStore *store = (ModelStore *)zf_store_link(base);
	Fetch kept = { .task.run = run_fetch,
		       .store = store,
		       .client = base->carrier ? (ModelClient *)base : NULL,
		       .fetch = zf_fetch_copy(fetch),
		       .done = done,
		       .context = context };
	ZF_LOCK_SCOPE(&store->lock);

	zf_workers_schedule(store->workers, g_memdup2(&kept, sizeof kept),
	                    g_get_monotonic_time() + g_rand_int_range(store->random, 0, 1000));
}

static void model_free(ZfStore *base)
{
	ModelStore *store = (ModelStore *)base;

	zf_workers_free(store->workers);
	g_rand_free(store->random);
	g_mutex_clear(&store->lock);
	g_free(store);
}

ModelStore *model_store_new(ZfIo *io, uint32_t number, uint32_t seed)
{
	static const ZfBackend backend = { .fetch = model_fetch, .free = model_free };
	static const ZfStoreOptions options = { 0 };
	ModelStore *store = g_new0(ModelStore, 1);

	store->store.backend = &backend;
	store->store.options = &options;
	store->store.io = io;
	store->store.identity = g_strdup_printf("model %u", number);
	store->store.address.name = g_strdup(store->store.identity);
	store->workers = zf_workers_new(io->context.threads, "model", 2);
	store->number = number;
	store->random = g_rand_new_with_seed(seed + number);
	return store;
}

static void free_client(ZfStore *client)
{
	g_free(client);
}

ModelClient *model_client_new(ModelStore *store)
{
	static const ZfBackend backend = { .fetch = model_fetch, .free = free_client };
	ModelClient *client = g_new0(ModelClient, 1);

	client->store.backend = &backend;
	client->store.io = store->store.io;
	client->store.carrier = &store->store;
	client->store.identity = g_strdup(store->store.identity);
	return client;
}

typedef struct {
	ZfReferences references;
	ZfStore *store;
	char manifest[sizeof MANIFESTS + MODEL_ROWS];
} Revision;

/* Takes the key. */
static ZfReference file_of(const ZfReferences *revision, char *key)
{
	return (ZfReference){ .store = ((const Revision *)revision)->store,
		              .key = key,
		              .length = ZF_WHOLE_FILE,
		              .is_immutable = true };
}

static void find_manifest(ZfReferences *revision, const ZfArray *array, uint64_t row,
                          ZfReference *manifest)
{
	*manifest = file_of(revision, g_strdup(((Revision *)revision)->manifest));
}

static GBytes *decode_manifest(const char *key, GBytes *stored, ZfMemory *memory, GError **error)
{
	return g_bytes_ref(stored);
}

static bool find_row(ZfReferences *revision, const ZfArray *array, uint64_t row, GBytes *manifest,
                     ZfReference *reference, GError **error)
{
	const char *digits = g_bytes_get_data(manifest, NULL);

	*reference =
	        file_of(revision, g_strdup_printf("%sc/%d/%c", array->path, (int)row, digits[row]));
	return true;
}

static void free_revision(ZfReferences *revision)
{
	g_free(revision);
}

ZfReferences *model_revision_new(ModelStore *store, const uint8_t versions[MODEL_ROWS])
{
	static const ZfReferenceKind kind = { .find = find_row,
		                              .find_manifest = find_manifest,
		                              .decode_manifest = decode_manifest,
		                              .free = free_revision };
	Revision *revision = g_new0(Revision, 1);
	char *digits = g_stpcpy(revision->manifest, MANIFESTS);

	zf_references_init(&revision->references, &kind);
	revision->store = &store->store;
	for (size_t row = 0; row < MODEL_ROWS; row++)
		digits[row] = (char)('0' + versions[row]);
	return &revision->references;
}
