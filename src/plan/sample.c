#include "zarrfs/plan/sample.h"

#include <math.h>

#include "zarrfs/array/chunk_set.h"
#include "zarrfs/base/error.h"

#define SAMPLES 32
#define OPENED 2 /* stores, of those that open when they are read */
#define LATENCY_SAMPLES 5
#define MOST_MANIFEST_BYTES (256 * ZF_MIB) /* after which no more chunks are sampled */
#define MOST_NEIGHBOURS 4096

typedef struct {
	ZfObject object;
	uint64_t chunk; /* one that lies in it */
} Found;

typedef struct {
	ZfWaiter waiter; /* first, for its callback */
	ZfWaitSet set;
	GAsyncQueue *delivered;
	ZfBlock *block;
	GError *error;

	const ZfReadPath *path;
	const ZfArray *array; /* the stored one */
	uint64_t index_bytes; /* that it has had loaded */
} Sampler;

static void free_found(void *found)
{
	g_free(((ZfObject *)found)->key);
	g_free(found);
}

static int compare_sizes(const void *a, const void *b)
{
	uint64_t one = (*(ZfObject *const *)a)->size, other = (*(ZfObject *const *)b)->size;

	return (one < other) - (one > other);
}

/* Multiples of the golden ratio spread evenly, and fall in step with no row of the grid. */
static uint64_t nth_chunk(const ZfChunkSet *chunks, size_t n)
{
	uint64_t count = chunks->count;

	return zf_chunk_set_nth(
	        chunks, count <= SAMPLES
	                        ? n
	                        : (uint64_t)(fmodl(0.6180339887498949L * n, 1) * count) % count);
}

static double seconds_since(gint64 start)
{
	return (double)MAX(g_get_monotonic_time() - start, 1) / G_TIME_SPAN_SECOND;
}

static void deliver(ZfWaiter *waiter, ZfBlock *block, const GError *error)
{
	Sampler *sampler = (Sampler *)waiter;
	g_autoptr(GAsyncQueue) delivered = g_async_queue_ref(sampler->delivered);

	sampler->block = block ? zf_block_ref(block) : NULL;
	sampler->error = error ? g_error_copy(error) : NULL;
	g_async_queue_push(delivered, sampler);
}

/* Sends what the sampler has wanted. NULL without an error says that it is to look again. */
static ZfBlock *await_block(Sampler *sampler, GError **error)
{
	zf_loader_plug(sampler->path->loader);
	zf_loader_unplug(sampler->path->loader);
	g_async_queue_pop(sampler->delivered);
	if (sampler->error)
		g_propagate_error(error, sampler->error);
	return sampler->block;
}

static bool check_quota(const Sampler *sampler, GError **error)
{
	ZfQuota *quota = zf_users_quota(sampler->path->services.users, sampler->set.reader.user);

	return !quota || zf_quota_check(quota, g_get_monotonic_time(), error);
}

static ZfBlock *load_index(Sampler *sampler, const ZfLocation *location, GError **error)
{
	ZfBlock *index = NULL;

	while (!index && !*error && check_quota(sampler, error)) {
		index = zf_loader_want_index(sampler->path->loader, sampler->array, location,
		                             &sampler->waiter, error);
		if (index || *error)
			break;
		index = await_block(sampler, error);
		sampler->index_bytes += index && index->bytes ? g_bytes_get_size(index->bytes) : 0;
	}
	return index;
}

/* As far as can be done without a shard's index. */
static ZfLocated locate(Sampler *sampler, uint64_t chunk, ZfLocation *location, GError **error)
{
	ZfBlockId id = zf_chunk_id(sampler->array, chunk);
	ZfLocated answer = zf_locate(sampler->array, id, NULL, location, error);

	if (answer != ZF_NEEDS_INDEX || !location->index.is_manifest)
		return answer;

	g_autoptr(ZfBlock) manifest = load_index(sampler, location, error);

	return manifest ? zf_locate(sampler->array, id, manifest, location, error) : ZF_BAD_INDEX;
}

/*
 * Has no key if the chunk is known to lie in no file. With `is_nested`, it is under the other key
 * that an old store may have for it.
 */
static ZfObject object_of(Sampler *sampler, uint64_t chunk, bool is_nested, GError **error)
{
	g_auto(ZfLocation) location = { 0 };

	locate(sampler, chunk, &location, error);
	if (is_nested)
		zf_locate_again(sampler->array, &location, false);

	const ZfReference *reference = location.reference;

	if (!reference)
		return (ZfObject){ .store = location.store, .key = g_strdup(location.fetch.key) };
	return (ZfObject){ .store = reference->store,
		           .key = g_strdup(reference->key),
		           .offset = reference->offset,
		           .size = reference->length == ZF_WHOLE_FILE ? 0 : reference->length };
}

static ZfFetch first_byte(const ZfObject *object)
{
	return (ZfFetch){ object->key, .extent = ZF_SPAN, .length = 1, .urgent = true,
		          .is_optional = true };
}

/* Asks for those whose size no reference gives, and takes the key from the absent ones. */
static bool ask_for_sizes(const Sampler *sampler, Found *found, size_t count, GError **error)
{
	ZfStore *stores[SAMPLES];
	ZfFetch fetches[SAMPLES];
	ZfFetched results[SAMPLES];
	ZfObject *asked[SAMPLES];
	size_t asking = 0;

	for (size_t n = 0; n < count; n++) {
		ZfObject *object = &found[n].object;

		if (object->key && object->size == 0) {
			stores[asking] = object->store;
			fetches[asking] = first_byte(object);
			asked[asking++] = object;
		}
	}
	zf_stores_fetch_all(stores, fetches, asking, results);
	for (size_t n = 0; n < asking; n++) {
		if (results[n].error && !*error)
			g_propagate_prefixed_error(error, g_steal_pointer(&results[n].error),
			                           "%s: ", asked[n]->key);
		asked[n]->size = results[n].size ? results[n].size : sampler->array->chunk_bytes;
		if (!results[n].bytes)
			g_clear_pointer(&asked[n]->key, g_free);
		zf_fetched_clear(&results[n]);
	}
	return !*error;
}

static bool find_objects(ZfSample *sample, Sampler *sampler, const ZfArray *array, bool is_nested,
                         GError **error)
{
	g_auto(ZfChunkSet) chunks = zf_chunk_set_of(array, NULL);
	Found found[SAMPLES];
	size_t count = 0;

	for (; count < MIN(chunks.count, SAMPLES) && !*error &&
	       sampler->index_bytes < MOST_MANIFEST_BYTES;
	     count++) {
		uint64_t chunk = nth_chunk(&chunks, count);

		found[count] = (Found){ object_of(sampler, chunk, is_nested, error), chunk };
	}
	ask_for_sizes(sampler, found, count, error);
	for (size_t n = 0; n < count; n++) {
		if (found[n].object.key) {
			sample->stored_size += (double)found[n].object.size / (double)count;
			g_ptr_array_add(sample->objects, g_memdup2(&found[n], sizeof found[n]));
		}
	}
	g_ptr_array_sort(sample->objects, compare_sizes);
	return !*error;
}

/* The longest run of chunks with little between them, among those that follow the first. */
static uint64_t count_neighbours(Sampler *sampler, uint64_t first)
{
	const ZfArray *array = sampler->array;
	ZfObject last = { 0 };
	uint64_t all, run = 0, longest = 0;

	zf_product(array->grid, array->rank, 1, &all);
	first = MIN(first, all - MIN(all, MOST_NEIGHBOURS));
	for (uint64_t chunk = first; chunk < MIN(first + MOST_NEIGHBOURS, all) &&
	                             sampler->index_bytes < MOST_MANIFEST_BYTES;
	     chunk++) {
		g_autoptr(GError) error = NULL;
		ZfObject next = object_of(sampler, chunk, false, &error);
		bool follows = last.key && zf_is(next.key, last.key) &&
		               next.offset - (last.offset + last.size) <= last.size / 8;

		run = follows ? run + 1 : 1;
		longest = MAX(longest, run);
		g_free(last.key);
		last = next;
		if (error)
			break;
	}
	g_free(last.key);
	return longest;
}

/* The connections are open by now, as they are in a mount that is at work. */
static double measure_latency(const ZfObject *object)
{
	double times[LATENCY_SAMPLES];
	ZfFetch fetch = first_byte(object);

	for (size_t i = 0; i < LATENCY_SAMPLES; i++) {
		gint64 start = g_get_monotonic_time();
		G_GNUC_UNUSED g_auto(ZfFetched) result = zf_store_fetch_now(object->store, &fetch);

		times[i] = seconds_since(start);
	}
	qsort(times, LATENCY_SAMPLES, sizeof *times, zf_compare_doubles);
	return times[LATENCY_SAMPLES / 2];
}

/* The cache keeps a chunk as it was stored too, if that is smaller. It is decoded once more. */
static bool time_decoding(ZfSample *sample, Sampler *sampler, uint64_t chunk,
                          const ZfLocation *location, GError **error)
{
	const ZfReadPath *path = sampler->path;
	ZfNeed need = zf_need_chunk(sampler->array, chunk);
	ZfBlockId id = need.id;

	if (check_quota(sampler, error) &&
	    zf_loader_want(path->loader, &need, &sampler->waiter, error) != ZF_NO_WAIT) {
		G_GNUC_UNUSED g_autoptr(ZfBlock) decoded = await_block(sampler, error);
	}

	g_autoptr(ZfBlock) stored =
	        zf_cache_lookup(path->cache, zf_block_id_in_form(id, ZF_STORED), ZF_NO_READER);

	/* The first time pays for fresh memory. */
	for (int pass = 0; pass < 2 && stored && stored->bytes && !*error; pass++) {
		gint64 start = g_get_monotonic_time();

		g_bytes_unref(zf_decode_located(sampler->array, id, location, stored->bytes,
		                                path->services.memory, error));
		sample->decode_rate = (double)sampler->array->chunk_bytes / seconds_since(start);
	}
	return !*error;
}

static bool look_inside(ZfSample *sample, Sampler *sampler, uint64_t budget, GError **error)
{
	const ZfArray *array = sampler->array;
	const Found *largest = sample->objects->pdata[0];
	g_auto(ZfLocation) location = { 0 };
	uint64_t size = largest->object.size;

	if (locate(sampler, largest->chunk, &location, error) == ZF_NEEDS_INDEX) {
		sample->stored_size /= (double)zf_array_sharding(array)->count;

		g_autoptr(ZfBlock) index = zf_array_sharding(array)->index_size <= budget
		                                   ? load_index(sampler, &location, error)
		                                   : NULL;

		if (index && index->bytes && !array->storage->rectilinear)
			sample->index = g_bytes_ref(index->bytes);
		if (!index || zf_locate(array, zf_chunk_id(array, largest->chunk), index, &location,
		                        error) != ZF_LOCATED)
			return !*error;
		size = location.fetch.length;
	}
	return !*error &&
	       (size > budget || time_decoding(sample, sampler, largest->chunk, &location, error));
}

const ZfArray *zf_largest_part(const GPtrArray *parts)
{
	const ZfArray *largest = NULL;

	ZF_EACH (ZfArray, part, parts)
		largest = !largest || zf_array_size(part) > zf_array_size(largest) ? part : largest;
	return largest;
}

bool zf_sample_take(ZfSample *sample, ZfEngine *engine, const ZfArray *array, uint64_t budget,
                    uid_t user, GError **error)
{
	if (!zf_open_members(array, OPENED, error))
		return false;

	g_autoptr(GPtrArray) parts = zf_stored_parts(array);
	const ZfArray *part = zf_largest_part(parts);

	if (!part)
		return zf_fail(error, FAILED, "no store has any of this part of %s", array->name);

	const ZfArray *stored = part->stored;
	g_autoptr(GAsyncQueue) delivered = g_async_queue_new();
	g_autofree char *first = zf_array_key(stored, 0, stored->storage->separator);
	Sampler sampler = {
		.waiter = { .deliver = deliver, .set = &sampler.set, .goal = ZF_DECODE },
		.set = { .reader = { .id = ZF_NO_READER, .file = ZF_NO_READER, .user = user },
		         .since = g_get_monotonic_time() },
		.delivered = delivered,
		.path = zf_engine_path(engine),
		.array = stored,
	};

	*sample = (ZfSample){ .source = stored,
		              .objects = g_ptr_array_new_with_free_func(free_found) };
	if (!check_quota(&sampler, error) || !find_objects(sample, &sampler, part, false, error) ||
	    (sample->objects->len == 0 && stored->storage->separator_is_assumed &&
	     !find_objects(sample, &sampler, part, true, error)))
		return false;

	const Found *largest = sample->objects->len ? sample->objects->pdata[0] : NULL;

	sample->latency = measure_latency(largest ? &largest->object
	                                          : &(ZfObject){ stored->locator->store, first });
	if (largest && stored->locator->shares_files && !zf_array_sharding(stored))
		sample->neighbours = count_neighbours(&sampler, largest->chunk);
	return !largest || look_inside(sample, &sampler, budget, error);
}

void zf_sample_clear(ZfSample *sample)
{
	g_clear_pointer(&sample->objects, g_ptr_array_unref);
	g_clear_pointer(&sample->index, g_bytes_unref);
}
