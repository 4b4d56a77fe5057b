#include "zarrfs/plan/sample.h"

#include <math.h>

#include "zarrfs/array/chunk_set.h"
#include "zarrfs/array/joined.h"
#include "zarrfs/base/error.h"
#include "zarrfs/engine/load.h"

#define SAMPLES 32
#define LATENCY_SAMPLES 5
#define MOST_MANIFEST_BYTES (256 * ZF_MIB) /* after which no more chunks are sampled */
#define MOST_NEIGHBOURS 4096

typedef struct {
	ZfObject object;
	uint64_t chunk; /* one that lies in it */
} Found;

typedef struct {
	const ZfServices *services;
	uid_t user;
	const ZfArray *array; /* the stored one */
	GPtrArray *manifests; /* the blocks of those that have been loaded */
	uint64_t manifest_bytes;
} Sampler;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfLoad, zf_load_free)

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

static int compare_times(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double seconds_since(gint64 start)
{
	return (double)MAX(g_get_monotonic_time() - start, 1) / G_TIME_SPAN_SECOND;
}

static void wake(void *queue)
{
	g_async_queue_push(queue, queue);
	g_async_queue_unref(queue);
}

static void fetch_now(ZfLoad *load, ZfUsers *users)
{
	g_autoptr(GAsyncQueue) ended = g_async_queue_new();

	do {
		zf_fetched_clear(&load->fetched);
		zf_loads_fetch(&load, 1, NULL, users, wake, g_async_queue_ref(ended));
		g_async_queue_pop(ended);
	} while (!load->fetched.error &&
	         zf_locate_again(load->array, &load->entry.location, load->fetched.bytes != NULL));
}

static bool check_quota(const ZfServices *services, uid_t user, GError **error)
{
	ZfQuota *quota = zf_users_quota(services->users, user);

	return !quota || zf_quota_check(quota, g_get_monotonic_time(), error);
}

/* Decodes twice, since the first time pays for fresh memory. */
static ZfBlock *load_now(ZfLoad *load, const ZfServices *services, double *seconds, GError **error)
{
	ZfBlock *block = NULL;

	if (!check_quota(services, load->entry.user, error))
		return NULL;
	fetch_now(load, services->users);

	g_autoptr(GBytes) stored = g_steal_pointer(&load->fetched.bytes);

	for (int pass = 0; pass == 0 || (pass == 1 && block); pass++) {
		g_clear_pointer(&block, zf_block_unref);
		load->fetched.bytes = stored ? g_bytes_ref(stored) : NULL;

		gint64 start = g_get_monotonic_time();

		block = zf_load_decode(load, services);
		*seconds = seconds_since(start);
	}
	if (!block)
		g_propagate_error(error, g_steal_pointer(&load->fetched.error));
	return block;
}

static const ZfBlock *manifest_for(Sampler *sampler, const ZfLoad *dependant, GError **error)
{
	g_autoptr(ZfLoad) load = zf_load_new_index(dependant);
	double seconds;

	ZF_EACH (ZfBlock, manifest, sampler->manifests)
		if (zf_block_id_equal(&manifest->id, &load->id))
			return manifest;
	zf_load_locate(load, NULL);

	ZfBlock *manifest = load_now(load, sampler->services, &seconds, error);

	if (manifest) {
		g_ptr_array_add(sampler->manifests, manifest);
		sampler->manifest_bytes += manifest->bytes ? g_bytes_get_size(manifest->bytes) : 0;
	}
	return manifest;
}

/* As far as can be done without a shard's index. */
static ZfLocated locate(Sampler *sampler, ZfLoad *load, GError **error)
{
	ZfLocated answer = zf_load_locate(load, NULL);

	if (answer == ZF_NEEDS_INDEX && load->entry.location.index.is_manifest) {
		const ZfBlock *manifest = manifest_for(sampler, load, error);

		answer = manifest ? zf_load_locate(load, manifest) : ZF_BAD_INDEX;
	}
	if (load->fetched.error)
		g_propagate_error(error, g_steal_pointer(&load->fetched.error));
	return answer;
}

static ZfLoad *new_load(const Sampler *sampler, uint64_t chunk)
{
	ZfLoad *load =
	        zf_load_new(sampler->array, zf_chunk_id(sampler->array, chunk), ZF_DECODE, true);

	load->entry.user = sampler->user;
	return load;
}

/*
 * Has no key if the chunk is known to lie in no file. With `is_nested`, it is under the other key
 * that an old store may have for it.
 */
static ZfObject object_of(Sampler *sampler, uint64_t chunk, bool is_nested, GError **error)
{
	g_autoptr(ZfLoad) load = new_load(sampler, chunk);
	ZfLocation *location = &load->entry.location;

	locate(sampler, load, error);
	if (is_nested)
		zf_locate_again(sampler->array, location, false);

	const ZfReference *reference = location->reference;

	if (!reference)
		return (ZfObject){ .store = location->store, .key = g_strdup(location->fetch.key) };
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
	       sampler->manifest_bytes < MOST_MANIFEST_BYTES;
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
	                             sampler->manifest_bytes < MOST_MANIFEST_BYTES;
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
	qsort(times, LATENCY_SAMPLES, sizeof *times, compare_times);
	return times[LATENCY_SAMPLES / 2];
}

static bool look_inside(ZfSample *sample, Sampler *sampler, uint64_t budget, GError **error)
{
	const ZfArray *array = sampler->array;
	const Found *largest = sample->objects->pdata[0];
	g_autoptr(ZfLoad) chunk = new_load(sampler, largest->chunk);
	double seconds = 0;

	if (locate(sampler, chunk, error) == ZF_NEEDS_INDEX) {
		g_autoptr(ZfLoad) load = zf_load_new_index(chunk);

		sample->stored_size /= (double)zf_array_sharding(array)->count;
		if (zf_array_sharding(array)->index_size > budget)
			return true;

		g_autoptr(ZfBlock) index =
		        locate(sampler, load, error) == ZF_LOCATED
		                ? load_now(load, sampler->services, &seconds, error)
		                : NULL;

		sample->index =
		        index && !array->stored->storage->rectilinear ? zf_block_ref(index) : NULL;
		if (!index || zf_load_locate(chunk, index) != ZF_LOCATED)
			return !*error;
	}
	if (*error || (zf_array_sharding(array) ? chunk->entry.location.fetch.length
	                                        : largest->object.size) > budget)
		return !*error;

	g_autoptr(ZfBlock) block = load_now(chunk, sampler->services, &seconds, error);

	sample->decode_rate = block ? (double)array->chunk_bytes / seconds : 0;
	return block != NULL;
}

static bool take_sample(ZfSample *sample, const ZfServices *services, const ZfArray *array,
                        uint64_t budget, uid_t user, GError **error)
{
	const ZfLocator *locator = array->stored->locator;
	g_autoptr(GPtrArray) manifests =
	        g_ptr_array_new_with_free_func((GDestroyNotify)zf_block_unref);
	g_autofree char *first = zf_array_key(array->stored, 0, array->stored->storage->separator);
	Sampler sampler = {
		.services = services, .user = user, .array = array->stored, .manifests = manifests
	};

	sample->source = array->stored;
	if (!check_quota(services, user, error) ||
	    !find_objects(sample, &sampler, array, false, error) ||
	    (sample->objects->len == 0 && array->stored->storage->separator_is_assumed &&
	     !find_objects(sample, &sampler, array, true, error)))
		return false;

	const Found *largest = sample->objects->len ? sample->objects->pdata[0] : NULL;

	sample->latency =
	        measure_latency(largest ? &largest->object : &(ZfObject){ locator->store, first });
	if (largest && locator->shares_files && !zf_array_sharding(array))
		sample->neighbours = count_neighbours(&sampler, largest->chunk);
	return !largest || look_inside(sample, &sampler, budget, error);
}

bool zf_sample_take(ZfSample *sample, const ZfServices *services, const ZfArray *array,
                    uint64_t budget, uid_t user, GError **error)
{
	g_autoptr(GPtrArray) parts = zf_stored_parts(array);
	const ZfArray *largest = NULL;

	*sample = (ZfSample){ .objects = g_ptr_array_new_with_free_func(free_found) };
	ZF_EACH (ZfArray, part, parts)
		largest = !largest || zf_array_size(part) > zf_array_size(largest) ? part : largest;
	return largest ? take_sample(sample, services, largest, budget, user, error)
	               : zf_fail(error, FAILED, "no store has any of this part of %s", array->name);
}

void zf_sample_clear(ZfSample *sample)
{
	g_clear_pointer(&sample->objects, g_ptr_array_unref);
	g_clear_pointer(&sample->index, zf_block_unref);
}
