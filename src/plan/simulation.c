#include "zarrfs/plan/simulation.h"

#include <math.h>

#include "zarrfs/array/chunk_set.h"
#include "zarrfs/base/util.h"
#include "zarrfs/engine/prefetch/prefetcher.h"
#include "zarrfs/engine/scheduler.h"

#define MOST_STEPS 1000000 /* lookups of a chunk */
#define MOST_CHUNKS 200000

/* How libnetcdf and the kernel read. */
#define LARGEST_READ ZF_MIB
#define CLASSIC_BLOCK (8 * ZF_KIB)
#define CLASSIC_COST 2 /* against netCDF-4, for such blocks and two swaps of bytes */
#define READAHEAD (128 * ZF_KIB)

typedef struct {
	ZfQueueEntry entry; /* first, as in a load */
	double arrival, stored_size;
	bool is_queued, is_needed, is_decoded;
} Chunk;

typedef struct {
	double arrival;
	GQueue dependants; /* the entries that wait for it, and can then share requests */
} Index;

typedef struct {
	const ZfSample *sample;
	const ZfConditions *conditions;
	ZfBudget budget;
	ZfScheduler *scheduler;
	ZfPrefetcher *prefetcher; /* or NULL */
	GHashTable *chunks, *indexes;
	GQueue awaited;   /* indexes, in order of arrival */
	GQueue under_way; /* the ZfBatch of each request for a shard, likewise */
	double now;
	uint64_t steps;
	ZfTraffic traffic;
} Simulation;

/* Tells apart the chunks, or the shards, of the members of a joined array. */
static void *key_of(const ZfArray *array, uint64_t number)
{
	return GSIZE_TO_POINTER(number + ((uint64_t)zf_hash_mix((uintptr_t)array) << 32));
}

/* All members are taken to be compressed as well as the sampled one. */
static double stored_size_of(const ZfSample *sample, const ZfArray *array)
{
	return sample->stored_size *
	       ((double)array->chunk_bytes / (double)sample->source->chunk_bytes);
}

static Index *index_of(Simulation *sim, const ZfArray *array, uint64_t shard)
{
	Index *index = g_hash_table_lookup(sim->indexes, key_of(array, shard));

	if (index)
		return index;
	index = g_memdup2(&(Index){ sim->now + sim->conditions->latency }, sizeof *index);
	g_hash_table_insert(sim->indexes, key_of(array, shard), index);
	g_queue_push_tail(&sim->awaited, index);
	sim->traffic.requests++;
	sim->traffic.bytes += (double)zf_array_sharding(array)->index_size;
	return index;
}

/* Every shard is taken to be laid out as the sampled one is. False for an absent chunk. */
static bool place_in_shard(const ZfSample *sample, const ZfArray *array, uint64_t number,
                           ZfQueueEntry *entry)
{
	ZfFetch *fetch = &entry->location.fetch;
	uint64_t place;

	zf_array_find_shard(array, number, &entry->location.object, &place);
	entry->is_mergeable = true;
	fetch->key = g_strdup_printf("%p", key_of(array, entry->location.object));
	fetch->version = g_strdup("");
	fetch->offset = place * fetch->length;
	return (!sample->index || !sample->index->bytes ||
	        zf_array_sharding(array)->count != zf_array_sharding(sample->source)->count ||
	        zf_shard_locate(zf_array_sharding(array), sample->index->bytes, place,
	                        &fetch->offset, &fetch->length, NULL)) &&
	       fetch->length > 0;
}

/* Every file is taken to hold as many chunks, one after the other, as the sampled one. */
static void place_in_file(const ZfSample *sample, const ZfArray *array, uint64_t number,
                          ZfQueueEntry *entry)
{
	ZfFetch *fetch = &entry->location.fetch;

	entry->is_mergeable = true;
	fetch->key = g_strdup_printf("%p", key_of(array, number / sample->neighbours));
	fetch->offset = number % sample->neighbours * fetch->length;
}

static void free_chunk(void *chunk)
{
	zf_location_clear(&((Chunk *)chunk)->entry.location);
	g_free(chunk);
}

static Chunk *find(Simulation *sim, const ZfArray *array, uint64_t number)
{
	sim->steps++;
	return g_hash_table_lookup(sim->chunks, key_of(array, number));
}

static Chunk *queue(Simulation *sim, const ZfArray *array, uint64_t number)
{
	Chunk *chunk = g_new0(Chunk, 1);

	g_hash_table_insert(sim->chunks, key_of(array, number), chunk);
	chunk->stored_size = stored_size_of(sim->sample, array);
	chunk->entry.location.fetch.length = (uint64_t)chunk->stored_size;
	if (sim->sample->neighbours > 1)
		place_in_file(sim->sample, array, number, &chunk->entry);

	bool exists = !zf_array_sharding(array) ||
	              place_in_shard(sim->sample, array, number, &chunk->entry);
	Index *index = zf_array_sharding(array) ? index_of(sim, array, chunk->entry.location.object)
	                                        : NULL;

	chunk->arrival = MAX(sim->now, index ? index->arrival : 0);
	if (!exists)
		return chunk;
	if (chunk->arrival > sim->now)
		g_queue_push_tail(&index->dependants, &chunk->entry);
	else
		zf_scheduler_add_fetch(sim->scheduler, &chunk->entry);
	chunk->is_queued = true;
	sim->traffic.decoded += (double)array->chunk_bytes;
	return chunk;
}

static uint64_t likely_size(void *context, const ZfArray *array)
{
	return zf_likely_size_for_mean(
	        array, (uint64_t)stored_size_of(((Simulation *)context)->sample, array));
}

static uint64_t prefetch(void *context, const ZfTiling *tiling, const ZfArray *array,
                         uint64_t number, ZfGoal goal)
{
	Simulation *sim = context;
	Chunk *chunk = find(sim, array, number);

	if (chunk && (goal == ZF_FETCH || chunk->is_decoded))
		return 0;
	chunk = chunk ? chunk : queue(sim, array, number);
	chunk->is_decoded = goal != ZF_FETCH;
	return chunk->is_decoded ? array->chunk_bytes : likely_size(sim, array);
}

static void count_request(Simulation *sim, const GPtrArray *entries)
{
	const ZfQueueEntry *first = entries->pdata[0], *last = entries->pdata[entries->len - 1];
	const ZfFetch *from = &first->location.fetch, *to = &last->location.fetch;
	double bytes = first->is_mergeable ? (double)(to->offset + to->length - from->offset)
	                                   : ((const Chunk *)first)->stored_size;

	sim->traffic.requests += (double)zf_count_requests(&sim->conditions->pace, (uint64_t)bytes);
	sim->traffic.bytes += bytes;
}

static void end_request(Simulation *sim, ZfBatch *batch)
{
	zf_scheduler_end_fetch(sim->scheduler, batch);
	ZF_EACH (ZfQueueEntry, entry, batch->entries)
		zf_scheduler_release(sim->scheduler, entry);
	g_ptr_array_unref(batch->entries);
	g_free(batch);
}

static ZfPace pace_of(const ZfStore *store, void *context)
{
	ZfPace pace = ((const Simulation *)context)->conditions->pace;

	pace.useful_connections = MIN(pace.useful_connections, ZF_FIRST_CONNECTIONS);
	return pace;
}

/* A shard's chunks that wait for a connection share requests with those that are queued later. */
static void send_requests(Simulation *sim)
{
	double arrival = sim->now + sim->conditions->latency;
	ZfBatch next;

	while (zf_scheduler_next_fetch(sim->scheduler, &next)) {
		ZfBatch *batch = g_memdup2(&next, sizeof next);

		count_request(sim, batch->entries);
		ZF_EACH (Chunk, chunk, batch->entries) {
			chunk->arrival = arrival;
			chunk->is_queued = false;
		}
		if (((const ZfQueueEntry *)batch->entries->pdata[0])->is_mergeable)
			g_queue_push_tail(&sim->under_way, batch);
		else
			end_request(sim, batch);
	}
}

/* Goes on to the next answer, if that comes by `until`. */
static bool take_answer(Simulation *sim, double until)
{
	Index *index = g_queue_peek_head(&sim->awaited);
	const ZfBatch *request = g_queue_peek_head(&sim->under_way);
	const Chunk *chunk = request ? request->entries->pdata[0] : NULL;

	if (index && index->arrival <= MIN(until, chunk ? chunk->arrival : until)) {
		sim->now = MAX(sim->now, index->arrival);
		while (index->dependants.length > 0)
			zf_scheduler_add_fetch(sim->scheduler,
			                       g_queue_pop_head(&index->dependants));
		g_queue_pop_head(&sim->awaited);
	} else if (chunk && chunk->arrival <= until) {
		sim->now = MAX(sim->now, chunk->arrival);
		end_request(sim, g_queue_pop_head(&sim->under_way));
	} else {
		return false;
	}
	send_requests(sim);
	return true;
}

static void pass_time(Simulation *sim, double until)
{
	while (take_answer(sim, until))
		continue;
	sim->now = MAX(sim->now, until);
}

static bool has_time(const Simulation *sim)
{
	return sim->steps < MOST_STEPS && g_hash_table_size(sim->chunks) < MOST_CHUNKS;
}

/* Returns when the last of them is there. */
static double await_chunks(Simulation *sim, const GPtrArray *chunks)
{
	double ready = sim->now;

	ZF_EACH (Chunk, chunk, chunks) {
		while (chunk->is_queued && take_answer(sim, INFINITY))
			continue;
		ready = MAX(ready, chunk->arrival);
	}
	return ready;
}

/* Nobody awaits what the kernel reads ahead. */
static void play_run(Simulation *sim, const ZfRun *run, bool is_awaited)
{
	g_autoptr(GPtrArray) missing = g_ptr_array_new();
	double start = sim->now, decoding = 0;
	uint64_t downloads = 0;
	ZfCursor cursor;

	for (zf_cursor_start(&cursor, run); has_time(sim) && zf_cursor_next_chunk(&cursor);) {
		Chunk *chunk = find(sim, cursor.source, cursor.chunk);

		downloads += !chunk;
		chunk = chunk ? chunk : queue(sim, cursor.source, cursor.chunk);
		if (chunk->is_queued || chunk->arrival > start)
			g_ptr_array_add(missing, chunk);
		zf_scheduler_promote(sim->scheduler, &chunk->entry, 0, 0);
		decoding += chunk->is_needed ? 0
		                             : (double)cursor.source->chunk_bytes /
		                                       sim->conditions->decode_rate;
		chunk->is_needed = chunk->is_decoded = true;
	}
	if (sim->prefetcher)
		zf_prefetcher_observe(sim->prefetcher, run, 0,
		                      (ZfWaited){ missing->len > 0, downloads }, sim);
	send_requests(sim);

	double ready = is_awaited ? await_chunks(sim, missing) : start;

	sim->traffic.waits += (ready - start) / sim->conditions->latency;
	pass_time(sim, ready + decoding + (double)run->size / ZF_DELIVERY_RATE);
	sim->steps++;
}

/* Offsets are as if the tiles lay end to end. */
static void play_bytes(Simulation *sim, const ZfTiling *tiling, uint64_t from, uint64_t to,
                       uint64_t at_once, bool is_awaited)
{
	for (ZfRun run = { tiling }; from < to && has_time(sim); from += run.size) {
		run.tile = from / tiling->tile_bytes;
		run.offset = from % tiling->tile_bytes;
		run.size = MIN(MIN(to - from, tiling->tile_bytes - run.offset), at_once);
		play_run(sim, &run, is_awaited);
	}
}

static void play_tiles(Simulation *sim, const ZfTiling *tiling, const ZfBox *read)
{
	ZfBox tiles = zf_box_cells(read, tiling->tile), at = tiles;

	do {
		uint64_t start = zf_ravel(tiles.rank, at.low, tiling->grid) * tiling->tile_bytes;

		play_bytes(sim, tiling, start, start + tiling->tile_bytes, LARGEST_READ, true);
	} while (has_time(sim) && zf_box_step(&tiles, at.low));
	sim->traffic.delivered = (double)zf_box_volume(&tiles) * (double)tiling->tile_bytes;
	sim->traffic.reads =
	        (double)zf_box_volume(&tiles) * (double)zf_div_up(tiling->tile_bytes, LARGEST_READ);
}

/* Each row of the box is read in whole blocks, and the kernel reads on after a long one. */
static void play_rows(Simulation *sim, const ZfTiling *tiling, const ZfBox *read)
{
	const ZfArray *array = tiling->array;
	uint64_t size = tiling->encoding.to.size, row = size, end = 0;
	uint64_t all = tiling->count * tiling->tile_bytes;
	ZfBox starts = *read, at = *read;
	bool is_whole = true;

	for (size_t d = array->rank; is_whole && d-- > 0; starts.high[d] = starts.low[d] + 1) {
		row *= read->high[d] - read->low[d];
		is_whole = read->high[d] - read->low[d] == array->shape[d];
	}
	do {
		uint64_t start = zf_ravel(array->rank, at.low, array->shape) * size;
		uint64_t from = MAX(start - start % (CLASSIC_BLOCK / 2), end);
		uint64_t to = MIN(MAX(from + CLASSIC_BLOCK, start + row), all);

		end = MIN(to + (row > READAHEAD ? READAHEAD : 0), all);
		play_bytes(sim, tiling, from, to, READAHEAD, true);
		play_bytes(sim, tiling, to, end, READAHEAD, false);
	} while (has_time(sim) && zf_box_step(&starts, at.low));
	sim->traffic.delivered =
	        CLASSIC_COST * (double)zf_box_volume(&starts) * (double)MAX(row, CLASSIC_BLOCK);
	sim->traffic.reads = (double)zf_box_volume(&starts) * (double)zf_div_up(row, READAHEAD);
}

ZfTraffic zf_simulate(const ZfScript *script, const ZfSample *sample,
                      const ZfConditions *conditions)
{
	g_autoptr(GHashTable) chunks = g_hash_table_new_full(NULL, NULL, NULL, free_chunk);
	g_autoptr(GHashTable) indexes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	Simulation sim = { .sample = sample,
		           .conditions = conditions,
		           .budget.memory = conditions->memory,
		           .chunks = chunks,
		           .indexes = indexes };
	ZfPrefetchRoom room = { conditions->memory, conditions->spill, 1 };
	ZfStats stats = { 0 };

	sim.scheduler = zf_scheduler_new(&sim.budget, 0, pace_of, &sim);
	if (!script->no_prefetch)
		sim.prefetcher = zf_prefetcher_new(&room, &stats, prefetch, likely_size);
	(script->tiling->is_contiguous ? play_rows : play_tiles)(&sim, script->tiling,
	                                                         &script->read);
	pass_time(&sim, INFINITY);

	uint64_t all = zf_count_chunks(script->tiling->array, &script->read);
	ZfTraffic played = sim.traffic;
	double scale = has_time(&sim) ? 1 : MAX((double)all / g_hash_table_size(chunks), 1);

	g_clear_pointer(&sim.prefetcher, zf_prefetcher_free);
	zf_scheduler_free(sim.scheduler);
	return (ZfTraffic){ played.requests * scale, played.bytes * scale, played.waits * scale,
		            played.decoded * scale,  played.delivered,     played.reads };
}
