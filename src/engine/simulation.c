#include "zarrfs/engine/simulation.h"

#include <math.h>

#include "zarrfs/base/util.h"
#include "zarrfs/engine/array_hints.h"
#include "zarrfs/engine/prefetch/prefetcher.h"
#include "zarrfs/engine/scheduler.h"

#define MOST_STEPS 1000000 /* lookups of a chunk */
#define MOST_CHUNKS 200000

/* How libnetcdf and the kernel read. */
#define LARGEST_READ ZF_MIB
#define CLASSIC_BLOCK (8 * ZF_KIB)
#define CLASSIC_EFFORT 2 /* against netCDF-4, for such blocks and two swaps of bytes */
#define READAHEAD (128 * ZF_KIB)

typedef struct {
	ZfTicket ticket; /* first, as in a load */
	double arrival;
	bool is_queued, is_needed, is_decoded;
} Chunk;

typedef struct {
	double arrival;
	GQueue dependants; /* the tickets that wait for it, and can then share requests */
} Index;

typedef struct {
	const ZfSample *sample;
	const ZfConditions *conditions;
	ZfScheduler *scheduler;
	ZfPrefetcher *prefetcher; /* or NULL */
	GHashTable *chunks, *indexes;
	GQueue awaited;   /* indexes, in order of arrival */
	GQueue under_way; /* the chunks of each request for a shard, likewise */
	double now;
	uint64_t steps;
	ZfTraffic traffic;
} Stage;

static Index *index_of(Stage *stage, const ZfArray *array, uint64_t shard)
{
	Index *index = g_hash_table_lookup(stage->indexes, GSIZE_TO_POINTER(shard));

	if (index)
		return index;
	index = g_memdup2(&(Index){ stage->now + stage->conditions->latency }, sizeof *index);
	g_hash_table_insert(stage->indexes, GSIZE_TO_POINTER(shard), index);
	g_queue_push_tail(&stage->awaited, index);
	stage->traffic.requests++;
	stage->traffic.bytes += (double)array->sharding->index_size;
	return index;
}

/* Every shard is taken to be laid out as the sampled one is. False for an absent chunk. */
static bool place_in_shard(const ZfSample *sample, const ZfArray *array, uint64_t number,
                           ZfTicket *ticket)
{
	uint64_t entry;

	zf_array_find_shard(array, number, &ticket->shard, &entry);
	ticket->version = "";
	ticket->length = (uint64_t)sample->stored_size;
	ticket->offset = entry * ticket->length;
	return (!sample->index || !sample->index->bytes ||
	        zf_shard_locate(array->sharding, sample->index->bytes, entry, &ticket->offset,
	                        &ticket->length, NULL)) &&
	       ticket->length > 0;
}

static Chunk *find(Stage *stage, uint64_t number)
{
	stage->steps++;
	return g_hash_table_lookup(stage->chunks, GSIZE_TO_POINTER(number));
}

static Chunk *queue(Stage *stage, const ZfArray *array, uint64_t number)
{
	Chunk *chunk = g_new(Chunk, 1);

	*chunk = (Chunk){ { .array = array } };
	g_hash_table_insert(stage->chunks, GSIZE_TO_POINTER(number), chunk);

	bool exists =
	        !array->sharding || place_in_shard(stage->sample, array, number, &chunk->ticket);
	Index *index = array->sharding ? index_of(stage, array, chunk->ticket.shard) : NULL;

	chunk->arrival = MAX(stage->now, index ? index->arrival : 0);
	if (!exists)
		return chunk;
	if (chunk->arrival > stage->now)
		g_queue_push_tail(&index->dependants, &chunk->ticket);
	else
		zf_scheduler_add(stage->scheduler, &chunk->ticket);
	chunk->is_queued = true;
	stage->traffic.decoded += (double)array->chunk_bytes;
	return chunk;
}

static uint64_t prefetch(void *context, const ZfArray *array, uint64_t number, ZfGoal goal)
{
	Stage *stage = context;
	Chunk *chunk = find(stage, number);

	if (chunk && (goal == ZF_FETCH || chunk->is_decoded))
		return 0;
	chunk = chunk ? chunk : queue(stage, array, number);
	chunk->is_decoded = goal != ZF_FETCH;
	return chunk->is_decoded
	               ? array->chunk_bytes
	               : zf_likely_stored_size(array, (uint64_t)stage->sample->stored_size);
}

static void count_request(Stage *stage, const GPtrArray *tickets)
{
	const ZfTicket *first = tickets->pdata[0], *last = tickets->pdata[tickets->len - 1];
	double bytes = first->length ? (double)(last->offset + last->length - first->offset)
	                             : stage->sample->stored_size;

	stage->traffic.requests +=
	        (double)zf_count_requests(&stage->conditions->pace, (uint64_t)bytes);
	stage->traffic.bytes += bytes;
}

static void end_request(Stage *stage, GPtrArray *tickets)
{
	zf_scheduler_end_request(stage->scheduler, tickets);
	g_ptr_array_unref(tickets);
}

/* A shard's chunks that wait for a connection share requests with those that are queued later. */
static void send_requests(Stage *stage)
{
	ZfPace pace = stage->conditions->pace;
	double arrival = stage->now + stage->conditions->latency;
	GPtrArray *tickets;

	pace.concurrency = MIN(pace.concurrency, ZF_FIRST_CONNECTIONS);
	while ((tickets = zf_scheduler_next(stage->scheduler, pace))) {
		count_request(stage, tickets);
		ZF_EACH (Chunk, chunk, tickets) {
			chunk->arrival = arrival;
			chunk->is_queued = false;
		}
		if (((const ZfTicket *)tickets->pdata[0])->length)
			g_queue_push_tail(&stage->under_way, tickets);
		else
			end_request(stage, tickets);
	}
}

/* Goes on to the next answer, if that comes by `until`. */
static bool take_answer(Stage *stage, double until)
{
	Index *index = g_queue_peek_head(&stage->awaited);
	const GPtrArray *request = g_queue_peek_head(&stage->under_way);
	const Chunk *chunk = request ? request->pdata[0] : NULL;

	if (index && index->arrival <= MIN(until, chunk ? chunk->arrival : until)) {
		stage->now = MAX(stage->now, index->arrival);
		while (index->dependants.length > 0)
			zf_scheduler_add(stage->scheduler, g_queue_pop_head(&index->dependants));
		g_queue_pop_head(&stage->awaited);
	} else if (chunk && chunk->arrival <= until) {
		stage->now = MAX(stage->now, chunk->arrival);
		end_request(stage, g_queue_pop_head(&stage->under_way));
	} else {
		return false;
	}
	send_requests(stage);
	return true;
}

static void pass_time(Stage *stage, double until)
{
	while (take_answer(stage, until))
		continue;
	stage->now = MAX(stage->now, until);
}

static bool has_breath(const Stage *stage)
{
	return stage->steps < MOST_STEPS && g_hash_table_size(stage->chunks) < MOST_CHUNKS;
}

/* Returns when the last of them is there. */
static double await_chunks(Stage *stage, const GPtrArray *chunks)
{
	double ready = stage->now;

	ZF_EACH (Chunk, chunk, chunks) {
		while (chunk->is_queued && take_answer(stage, INFINITY))
			continue;
		ready = MAX(ready, chunk->arrival);
	}
	return ready;
}

/* Nobody awaits what the kernel reads ahead. */
static void play_run(Stage *stage, const ZfRun *run, bool is_awaited)
{
	g_autoptr(GPtrArray) missing = g_ptr_array_new();
	double start = stage->now, decoding = 0;
	ZfCursor cursor;

	for (zf_cursor_start(&cursor, run); has_breath(stage) && zf_cursor_next(&cursor);) {
		Chunk *chunk = find(stage, cursor.chunk);

		chunk = chunk ? chunk : queue(stage, cursor.array, cursor.chunk);
		if (chunk->is_queued || chunk->arrival > start)
			g_ptr_array_add(missing, chunk);
		zf_scheduler_promote(stage->scheduler, &chunk->ticket, 0);
		decoding += chunk->is_needed ? 0
		                             : (double)cursor.array->chunk_bytes /
		                                       stage->conditions->decode_rate;
		chunk->is_needed = chunk->is_decoded = true;
	}
	if (stage->prefetcher)
		zf_prefetcher_observe(stage->prefetcher, run, 0, missing->len > 0, stage);
	send_requests(stage);

	double ready = is_awaited ? await_chunks(stage, missing) : start;

	stage->traffic.waits += (ready - start) / stage->conditions->latency;
	pass_time(stage, ready + decoding + (double)run->size / ZF_DELIVERY_RATE);
	stage->steps++;
}

/* Offsets are as if the tiles lay end to end. */
static void play_bytes(Stage *stage, const ZfTiling *tiling, uint64_t from, uint64_t to,
                       uint64_t at_once, bool is_awaited)
{
	for (ZfRun run = { tiling }; from < to && has_breath(stage); from += run.size) {
		run.tile = from / tiling->tile_bytes;
		run.offset = from % tiling->tile_bytes;
		run.size = MIN(MIN(to - from, tiling->tile_bytes - run.offset), at_once);
		play_run(stage, &run, is_awaited);
	}
}

static void play_tiles(Stage *stage, const ZfTiling *tiling, const ZfBox *read)
{
	ZfBox tiles = zf_box_cells(read, tiling->tile), at = tiles;

	do {
		uint64_t start = zf_ravel(tiles.rank, at.low, tiling->grid) * tiling->tile_bytes;

		play_bytes(stage, tiling, start, start + tiling->tile_bytes, LARGEST_READ, true);
	} while (has_breath(stage) && zf_box_step(&tiles, at.low));
	stage->traffic.delivered = (double)zf_box_volume(&tiles) * (double)tiling->tile_bytes;
	stage->traffic.reads =
	        (double)zf_box_volume(&tiles) * (double)zf_div_up(tiling->tile_bytes, LARGEST_READ);
}

/* Each row of the box is read in whole blocks, and the kernel reads on after a long one. */
static void play_rows(Stage *stage, const ZfTiling *tiling, const ZfBox *read)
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
		play_bytes(stage, tiling, from, to, READAHEAD, true);
		play_bytes(stage, tiling, to, end, READAHEAD, false);
	} while (has_breath(stage) && zf_box_step(&starts, at.low));
	stage->traffic.delivered =
	        CLASSIC_EFFORT * (double)zf_box_volume(&starts) * (double)MAX(row, CLASSIC_BLOCK);
	stage->traffic.reads = (double)zf_box_volume(&starts) * (double)zf_div_up(row, READAHEAD);
}

ZfTraffic zf_simulate(const ZfScript *script, const ZfSample *sample,
                      const ZfConditions *conditions)
{
	g_autoptr(GHashTable) chunks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GHashTable) indexes = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	Stage stage = { sample, conditions, zf_scheduler_new(conditions->memory),
		        NULL,   chunks,     indexes };
	ZfPrefetchRoom room = { conditions->memory, conditions->spill, 1 };
	ZfStats stats = { 0 };

	if (!script->no_prefetch)
		stage.prefetcher = zf_prefetcher_new(&room, &stats, prefetch);
	(script->tiling->is_contiguous ? play_rows : play_tiles)(&stage, script->tiling,
	                                                         &script->read);
	pass_time(&stage, INFINITY);

	ZfBox all = zf_source_chunks(script->tiling->array, &script->read);
	ZfTraffic played = stage.traffic;
	double scale = has_breath(&stage)
	                       ? 1
	                       : MAX((double)zf_box_volume(&all) / g_hash_table_size(chunks), 1);

	g_clear_pointer(&stage.prefetcher, zf_prefetcher_free);
	zf_scheduler_free(stage.scheduler);
	return (ZfTraffic){ played.requests * scale, played.bytes * scale, played.waits * scale,
		            played.decoded * scale,  played.delivered,     played.reads };
}
