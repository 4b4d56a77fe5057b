#include "zarrfs/engine/sample.h"

#include <math.h>

#include "zarrfs/base/error.h"
#include "zarrfs/engine/load.h"

#define SAMPLES 32
#define LATENCY_SAMPLES 5

typedef struct {
	ZfObject object;
	uint64_t chunk; /* one that lies in it */
	char separator;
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
static uint64_t nth_chunk(const ZfArray *array, size_t n)
{
	const ZfArray *stored = array->stored;
	ZfBox chunks = zf_array_chunks(array);
	uint64_t count = zf_box_volume(&chunks), shape[ZF_MAX_RANK], index[ZF_MAX_RANK];
	uint64_t number =
	        count <= SAMPLES ? n : (uint64_t)(fmodl(0.6180339887498949L * n, 1) * count);

	for (size_t d = 0; d < stored->rank; d++)
		shape[d] = chunks.high[d] - chunks.low[d];
	zf_unravel(stored->rank, number % count, shape, index);
	for (size_t d = 0; d < stored->rank; d++)
		index[d] += chunks.low[d];
	return zf_ravel(stored->rank, index, stored->grid);
}

static ZfFetch first_byte(const char *key)
{
	return (ZfFetch){ key, .extent = ZF_SPAN, .length = 1, .urgent = true,
		          .is_optional = true };
}

static bool find_objects(ZfSample *sample, ZfStore *store, const ZfArray *array, char separator,
                         GError **error)
{
	ZfBox chunks = zf_array_chunks(array);
	size_t count = MIN(zf_box_volume(&chunks), SAMPLES);
	Found found[SAMPLES];
	ZfFetch fetches[SAMPLES] = { 0 };
	ZfFetched results[SAMPLES];

	for (size_t n = 0; n < count; n++) {
		ZfLoad *load = zf_load_new(array->stored,
		                           (ZfBlockId){ array->stored, nth_chunk(array, n) },
		                           ZF_DECODE, true);

		load->separator = separator;
		found[n] = (Found){ { zf_load_key(load) }, load->id.number, separator };
		fetches[n] = first_byte(found[n].object.key);
		zf_load_free(load);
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

/* Decodes twice, since the first time pays for fresh memory. */
static ZfBlock *load_now(ZfLoad *load, const ZfServices *services, double *seconds, GError **error)
{
	ZfBlock *block = NULL;

	zf_loads_fetch_now(&load, 1, services);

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
	ZfLoad *chunk = zf_load_new(array, (ZfBlockId){ array, largest->chunk }, ZF_DECODE, true);
	double seconds;

	chunk->separator = largest->separator;
	g_ptr_array_add(loads, chunk);
	if (array->sharding) {
		ZfLoad *index = zf_load_new(array, (ZfBlockId){ array->sharding, chunk->object },
		                            ZF_DECODE, true);

		g_ptr_array_add(loads, index);
		sample->stored_size /= (double)array->sharding->count;
		if (array->sharding->index_size > budget)
			return true;
		if (!(sample->index = load_now(index, services, &seconds, error)))
			return false;
		if (!zf_load_locate(chunk, sample->index))
			return true;
	}
	if ((array->sharding ? chunk->ticket.length : largest->object.size) > budget)
		return true;

	g_autoptr(ZfBlock) block = load_now(chunk, services, &seconds, error);

	sample->decode_rate = (double)array->chunk_bytes / seconds;
	return block != NULL;
}

bool zf_sample_take(ZfSample *sample, const ZfServices *services, const ZfArray *array,
                    uint64_t budget, GError **error)
{
	g_autofree char *first = zf_array_key(array->stored, 0, array->separator);

	*sample = (ZfSample){ g_ptr_array_new_with_free_func(free_found) };
	if (!find_objects(sample, services->store, array, array->separator, error) ||
	    (sample->objects->len == 0 && array->separator_is_assumed &&
	     !find_objects(sample, services->store, array, '/', error)))
		return false;
	sample->latency = measure_latency(
	        services->store,
	        sample->objects->len ? ((ZfObject *)sample->objects->pdata[0])->key : first);
	return sample->objects->len == 0 ||
	       look_inside(sample, services, array->stored, budget, error);
}

void zf_sample_clear(ZfSample *sample)
{
	g_clear_pointer(&sample->objects, g_ptr_array_unref);
	g_clear_pointer(&sample->index, zf_block_unref);
}
