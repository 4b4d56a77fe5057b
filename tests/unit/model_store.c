#include "model_store.h"

#include <zstd.h>

#include "zarrfs/base/error.h"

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

typedef struct {
	ZfTask task; /* first, for its callback */
	ModelStore *store;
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

ZfArray *model_array_new(bool is_sharded, cJSON **metadata)
{
	g_autofree char *text = g_strdup_printf(
	        ARRAY, MODEL_ROWS, MODEL_COLUMNS, is_sharded ? MODEL_ROWS_IN_SHARD : 1,
	        MODEL_COLUMNS, is_sharded ? SHARDING : CODECS ",{\"name\":\"zstd\"}");

	*metadata = zf_json_parse(text, strlen(text), NULL);
	return zf_array_new(is_sharded ? "sharded/" : "plain/", "a",
	                    &(ZfNode){ .format = 3, .metadata = *metadata }, NULL);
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

static bool answer(ModelStore *store, const ZfFetch *fetch, ZfFetched *result)
{
	bool is_sharded = g_str_has_prefix(fetch->key, "sharded/");
	uint64_t number = g_ascii_strtoull(strstr(fetch->key, "/c/") + strlen("/c/"), NULL, 10);
	uint64_t offset, length;

	g_mutex_lock(&store->lock);

	uint32_t version = store->versions[is_sharded][number];
	bool fails = g_rand_double(store->random) < store->failing;

	g_mutex_unlock(&store->lock);
	result->version = g_strdup_printf("%u", version);
	result->is_checkable = true;
	if (fetch->is_unwanted && *fetch->is_unwanted)
		return zf_fail_cancelled(&result->error);
	if (fails)
		return zf_fail(&result->error, FAILED, "a fault");
	if (fetch->version && !zf_is(fetch->version, result->version))
		return zf_fail_changed(&result->error);

	g_autoptr(GByteArray) object = make_object(store, is_sharded, number, version);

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

	answer(fetch->store, &fetch->fetch, &result);
	fetch->done(&result, fetch->context);
	zf_fetch_clear(&fetch->fetch);
}

static void model_fetch(ZfStore *base, const ZfFetch *fetch, ZfFetchDone *done, void *context)
{
	ModelStore *store = (ModelStore *)base;
	Fetch kept = { { .run = run_fetch }, store, zf_fetch_copy(fetch), done, context };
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
	ModelStore *store = g_new0(ModelStore, 1);

	store->store.backend = &backend;
	store->store.io = io;
	store->store.identity = g_strdup_printf("model %u", number);
	store->workers = zf_workers_new("model", 2);
	store->number = number;
	store->random = g_rand_new_with_seed(seed + number);
	return store;
}
