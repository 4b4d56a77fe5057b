#include "zarrfs/engine/sample.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/engine/load.h"
#include "zarrfs/zarr/chunk_set.h"

#define SAMPLES 32
#define LATENCY_SAMPLES 5

typedef struct {
	ZfObject object;
	uint64_t chunk; /* one that lies in it */
} Found;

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

static ZfFetch first_byte(const char *key)
{
	return (ZfFetch){ key, .extent = ZF_SPAN, .length = 1, .urgent = true,
		          .is_optional = true };
}

/* With `is_nested`, under the other key that an old store may have for it. */
static char *key_of(const ZfArray *array, uint64_t chunk, bool is_nested)
{
	g_auto(ZfLocation) location = { 0 };

	zf_locate(array, zf_chunk_id(array, chunk), NULL, &location, NULL);
	if (is_nested)
		zf_locate_again(array, &location, false);
	return g_strdup(location.fetch.key);
}

static bool find_objects(ZfSample *sample, ZfStore *store, const ZfArray *array, bool is_nested,
                         GError **error)
{
	g_auto(ZfChunkSet) chunks = zf_chunk_set_of(array, NULL);
	size_t count = MIN(chunks.count, SAMPLES);
	Found found[SAMPLES];
	ZfFetch fetches[SAMPLES] = { 0 };
	ZfFetched results[SAMPLES];

	for (size_t n = 0; n < count; n++) {
		uint64_t chunk = nth_chunk(&chunks, n);

		found[n] = (Found){ { key_of(array->stored, chunk, is_nested) }, chunk };
		fetches[n] = first_byte(found[n].object.key);
	}
	zf_store_fetch_all(store, fetches, count, results);
	for (size_t n = 0; n < count; n++) {
		if (results[n].error && !*error)
			g_propagate_prefixed_error(error, g_steal_pointer(&results[n].error),
			                           "%s: ", found[n].object.key);
		found[n].object.size = results[n].size ? results[n].size : array->chunk_bytes;
		sample->stored_size +=
		        results[n].bytes ? (double)found[n].object.size / (double)count : 0;
		if (results[n].bytes)
			g_ptr_array_add(sample->objects, g_memdup2(&found[n], sizeof found[n]));
		else
			g_free(found[n].object.key);
		zf_fetched_clear(&results[n]);
	}
	g_ptr_array_sort(sample->objects, compare_sizes);
	return !*error;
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

/* The connections are open by now, as they are in a mount that is at work. */
static double measure_latency(ZfStore *store, const char *key)
{
	double times[LATENCY_SAMPLES];
	ZfFetch fetch = first_byte(key);

	for (size_t i = 0; i < LATENCY_SAMPLES; i++) {
		gint64 start = g_get_monotonic_time();
		g_auto(ZfFetched) result = { 0 };

		zf_store_fetch_all(store, &fetch, 1, &result);
		times[i] = seconds_since(start);
	}
	qsort(times, LATENCY_SAMPLES, sizeof *times, compare_times);
	return times[LATENCY_SAMPLES / 2];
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
	         zf_locate_again(load->array, &load->ticket.location, load->fetched.bytes != NULL));
}

/* Decodes twice, since the first time pays for fresh memory. */
static ZfBlock *load_now(ZfLoad *load, const ZfServices *services, double *seconds, GError **error)
{
	ZfBlock *block = NULL;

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

static bool look_inside(ZfSample *sample, const ZfServices *services, const ZfArray *array,
                        uint64_t budget, GError **error)
{
	const Found *largest = sample->objects->pdata[0];
	g_autoptr(GPtrArray) loads = g_ptr_array_new_with_free_func(zf_load_free);
	ZfLoad *chunk = zf_load_new(array, zf_chunk_id(array, largest->chunk), ZF_DECODE, true);
	double seconds;

	g_ptr_array_add(loads, chunk);
	if (zf_load_locate(chunk, NULL) == ZF_NEEDS_INDEX) {
		ZfLoad *index = zf_load_new(array, zf_index_id(chunk->id, &chunk->ticket.location),
		                            ZF_DECODE, true);

		zf_load_locate(index, NULL);
		g_ptr_array_add(loads, index);
		sample->stored_size /= (double)array->sharding->count;
		if (array->sharding->index_size > budget)
			return true;
		if (!(sample->index = load_now(index, services, &seconds, error)))
			return false;
		if (zf_load_locate(chunk, sample->index) != ZF_LOCATED)
			return true;
	}
	if ((array->sharding ? chunk->ticket.location.fetch.length : largest->object.size) > budget)
		return true;

	g_autoptr(ZfBlock) block = load_now(chunk, services, &seconds, error);

	sample->decode_rate = (double)array->chunk_bytes / seconds;
	return block != NULL;
}

bool zf_sample_take(ZfSample *sample, const ZfServices *services, const ZfArray *array,
                    uint64_t budget, GError **error)
{
	g_autofree char *first = zf_array_key(array->stored, 0, array->separator);
	ZfStore *store = array->stored->locator->store;

	*sample = (ZfSample){ g_ptr_array_new_with_free_func(free_found) };
	if (!find_objects(sample, store, array, false, error) ||
	    (sample->objects->len == 0 && array->separator_is_assumed &&
	     !find_objects(sample, store, array, true, error)))
		return false;
	sample->latency = measure_latency(
	        store, sample->objects->len ? ((ZfObject *)sample->objects->pdata[0])->key : first);
	return sample->objects->len == 0 ||
	       look_inside(sample, services, array->stored, budget, error);
}

void zf_sample_clear(ZfSample *sample)
{
	g_clear_pointer(&sample->objects, g_ptr_array_unref);
	g_clear_pointer(&sample->index, zf_block_unref);
}
