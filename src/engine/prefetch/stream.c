#include "zarrfs/engine/prefetch/stream.h"

#include "zarrfs/base/util.h"
#include "zarrfs/locate/locator.h"

#define LEAST_WINDOW (4 * ZF_MIB)
#define ROUND_TRIPS_AHEAD 4
#define LEAST_SECONDS_AHEAD 0.1     /* since decoders and readers take their turns unevenly */
#define DECODED_AHEAD (16 * ZF_MIB) /* or a chunk for each core */
#define MOST_SPILLED_AHEAD ZF_GIB   /* beyond it, larger requests do not repay the disk's time */
#define OPENING_COST (64 * ZF_KIB)  /* about what opening a store downloads */
#define MOST_TILES_AHEAD 4096

ZfQueuing zf_prefetch_run(const ZfPrefetchQueue *queue, ZfQueuing queuing)
{
	ZfCursor cursor;

	zf_cursor_start(&cursor, queuing.run);
	while (!queuing.is_cut_short && zf_cursor_next(&cursor)) {
		if (cursor.source)
			queue->prefetch(queue->context, &cursor, &queuing);
		queuing.is_cut_short |= cursor.member->opener != NULL;
	}
	return queuing;
}

ZfStream *zf_stream_new(const ZfTiling *tiling, const ZfWalk *walk, uint64_t reader, uint64_t moves)
{
	ZfStream *stream = g_new(ZfStream, 1);

	*stream = (ZfStream){ .tiling = tiling,
		              .walk = *walk,
		              .reader = reader,
		              .moves = moves,
		              .moved_at = g_get_monotonic_time(),
		              .opened = { .walk = *walk },
		              .fetched = { ZF_FETCH, *walk },
		              .decoded = { ZF_DECODE, *walk } };
	return stream;
}

void zf_stream_free(void *stream)
{
	g_queue_clear(&((ZfStream *)stream)->opened.tiles);
	g_queue_clear(&((ZfStream *)stream)->fetched.tiles);
	g_queue_clear(&((ZfStream *)stream)->decoded.tiles);
	g_free(stream);
}

bool zf_stream_is_headed_for(const ZfStream *stream, uint64_t tile)
{
	ZfWalk walk = stream->walk;

	return zf_walk_advance(&walk, stream->tiling->count) && (uint64_t)walk.position == tile;
}

static guint whole_tiles(const ZfTilesAhead *ahead)
{
	return ahead->tiles.length - ahead->is_unfinished;
}

static void pass_tile(ZfTilesAhead *ahead, const ZfWalk *reader)
{
	ahead->bytes -= GPOINTER_TO_SIZE(g_queue_pop_head(&ahead->tiles));
	if (ahead->tiles.length == 0)
		*ahead = (ZfTilesAhead){ .goal = ahead->goal, .walk = *reader };
}

void zf_stream_rewind(ZfStream *stream)
{
	ZfTilesAhead *both[] = { &stream->fetched, &stream->decoded };

	for (size_t i = 0; i < G_N_ELEMENTS(both); i++)
		while (both[i]->tiles.length > 0)
			pass_tile(both[i], &stream->walk);
}

void zf_stream_advance(ZfStream *stream)
{
	stream->moves++;
	zf_walk_advance(&stream->walk, stream->tiling->count);
	stream->has_come_back |=
	        whole_tiles(&stream->fetched) > 0 && !stream->fetched.tiles.head->data;
	stream->passed_tiles += stream->fetched.tiles.length > 0;
	stream->passed_bytes += GPOINTER_TO_SIZE(g_queue_peek_head(&stream->fetched.tiles));
	pass_tile(&stream->opened, &stream->walk);
	pass_tile(&stream->fetched, &stream->walk);
	pass_tile(&stream->decoded, &stream->walk);
}

static ZfRun run_at(const ZfStream *stream, const ZfWalk *walk)
{
	return (ZfRun){ stream->tiling, walk->position, stream->low, stream->high - stream->low };
}

static bool begin_tile(const ZfStream *stream, ZfTilesAhead *ahead)
{
	if (!zf_walk_advance(&ahead->walk, stream->tiling->count))
		return false;
	g_queue_push_tail(&ahead->tiles, NULL);
	return true;
}

/* A tile that is begun within `room` may pass it by half. Only downloads take credit. */
static bool queue_tile(ZfStream *stream, ZfTilesAhead *ahead, const ZfPrefetchQueue *queue,
                       uint64_t room)
{
	if (ahead->bytes >= room || (!ahead->is_unfinished && !begin_tile(stream, ahead)))
		return false;

	bool takes_credit = ahead->goal == ZF_FETCH;
	uint64_t credit = takes_credit
	                          ? zf_credits_left(queue->credits, stream->reader, stream->tiling)
	                          : UINT64_MAX;
	ZfRun run = run_at(stream, &ahead->walk);
	ZfQueuing queued = zf_prefetch_run(
	        queue, (ZfQueuing){ .run = &run,
	                            .goal = ahead->goal,
	                            .budget = MIN(room + room / 2 - ahead->bytes, credit),
	                            .room = takes_credit ? room / 2 : 0 });
	GList *last = ahead->tiles.tail;

	if (takes_credit && queued.bytes > 0)
		zf_credits_spend(queue->credits, stream->reader, stream->tiling, run.tile,
		                 queued.bytes);
	last->data = GSIZE_TO_POINTER(GPOINTER_TO_SIZE(last->data) + queued.bytes);
	ahead->bytes += queued.bytes;
	ahead->is_unfinished = queued.is_cut_short;
	return !queued.is_cut_short;
}

static void extend(ZfStream *stream, ZfTilesAhead *ahead, const ZfPrefetchQueue *queue,
                   uint64_t tiles, uint64_t bytes, uint64_t room)
{
	while (whole_tiles(ahead) < tiles && ahead->bytes < bytes &&
	       queue_tile(stream, ahead, queue, room))
		continue;
}

static void open_soon(void *unused, const ZfMember *member)
{
	zf_member_open(member, NULL, NULL);
}

/* A store has to be open before its chunks can be asked for, so this goes twice as far. */
static void open_ahead(ZfStream *stream, uint64_t most_tiles, uint64_t window)
{
	ZfTilesAhead *opened = &stream->opened;
	uint64_t most = MIN(2 * most_tiles, 2 * stream->fetched.tiles.length + ZF_MOST_CALLS);

	while (opened->tiles.length < most && opened->bytes < window &&
	       begin_tile(stream, opened)) {
		ZfRun run = run_at(stream, &opened->walk);
		uint64_t bytes = OPENING_COST *
		                 zf_run_unopened(&run, window / OPENING_COST, open_soon, NULL);

		opened->tiles.tail->data = GSIZE_TO_POINTER(bytes);
		opened->bytes += bytes;
	}
}

/* A number for the shard in which the walk's tile begins. */
static uint64_t shard_at(const ZfStream *stream, const ZfWalk *walk)
{
	ZfRun run = run_at(stream, walk);
	uint64_t shard = 0, entry;
	ZfCursor cursor;

	zf_cursor_start(&cursor, &run);
	if (zf_cursor_next_chunk(&cursor) && zf_array_sharding(cursor.source))
		zf_array_find_shard(cursor.source, cursor.chunk, &shard, &entry);
	return shard + ((uint64_t)zf_hash_mix((uintptr_t)cursor.source) << 32);
}

/* How many tiles lie ahead up to the end of the next shard to load; at most one past `utmost`. */
static uint64_t tiles_to_finish_shard(const ZfStream *stream, uint64_t utmost)
{
	ZfWalk walk = stream->fetched.walk;
	uint64_t tiles = stream->fetched.tiles.length, shard = shard_at(stream, &walk);

	for (; tiles <= utmost && zf_walk_advance(&walk, stream->tiling->count); tiles++) {
		uint64_t own = shard_at(stream, &walk);

		shard = tiles == whole_tiles(&stream->fetched) ? own : shard;
		if (own != shard)
			break;
	}
	return tiles;
}

/*
 * Credit that was spent as it comes would make many small requests. So it is saved for all of a
 * shard, if the tiles that are fetched already will bring in enough, and otherwise for half.
 */
static bool should_save_credit(const ZfStream *stream, const ZfPrefetchQueue *queue, uint64_t tiles)
{
	const ZfTilesAhead *fetched = &stream->fetched;
	uint64_t credit = zf_credits_left(queue->credits, stream->reader, stream->tiling);
	uint64_t each = (stream->passed_bytes + fetched->bytes) /
	                MAX(stream->passed_tiles + fetched->tiles.length, 1);
	uint64_t needed = each * (tiles - whole_tiles(fetched));

	return needed > credit && (needed <= credit + fetched->bytes || credit < fetched->bytes);
}

/*
 * Chunks share a request only if they are queued together, and the writer may have put them in any
 * order. So all that the walk takes of a shard is queued at once, up to the window and if
 * need be into the spill file. A shard that reaches further than the walk is trusted goes in halves
 * of that.
 */
static void fetch_shards(ZfStream *stream, const ZfPrefetchQueue *queue,
                         const ZfPrefetchRoom *share, uint64_t most_tiles, uint64_t window)
{
	ZfTilesAhead *fetched = &stream->fetched;
	uint64_t room = MAX(share->memory, MIN(share->spill, MOST_SPILLED_AHEAD));
	uint64_t utmost = MIN(most_tiles + 2 * stream->moves, MOST_TILES_AHEAD);

	while (fetched->tiles.length <= most_tiles / 2 &&
	       fetched->bytes <= MIN(window, share->memory) / 2) {
		uint64_t before = whole_tiles(fetched),
		         tiles = tiles_to_finish_shard(stream, utmost);

		tiles = tiles <= utmost ? tiles : most_tiles;
		if (should_save_credit(stream, queue, tiles))
			return;
		extend(stream, fetched, queue, tiles, MIN(window, room), room);
		if (whole_tiles(fetched) == before || fetched->is_unfinished)
			return;
	}
}

/*
 * Chunks or sections that lie side by side share a request only if they are queued together. So
 * more are queued only once there is room, and credit, for as many again as are ahead.
 */
static bool should_wait_for_more(const ZfStream *stream, const ZfArray *source,
                                 const ZfPrefetchQueue *queue, uint64_t most_tiles, uint64_t window)
{
	const ZfTilesAhead *fetched = &stream->fetched;

	return (source->locator->shares_files || source->locator->has_loaded_table) &&
	       whole_tiles(fetched) > 1 &&
	       (fetched->tiles.length > most_tiles / 2 || fetched->bytes > window / 2 ||
	        zf_credits_left(queue->credits, stream->reader, stream->tiling) <
	                MIN(fetched->bytes, ZF_SMALLEST_REQUEST));
}

/* What the link delivers in a few round trips. So it grows for as long as that adds speed. */
static uint64_t window_for(const ZfArray *source)
{
	ZfPace pace = zf_store_pace(source->locator->carrier);
	double lead = ROUND_TRIPS_AHEAD * pace.latency + LEAST_SECONDS_AHEAD;

	return (uint64_t)MAX(pace.rate * lead, LEAST_WINDOW);
}

/* The credit bounds the bytes that are loaded in vain, and the distance covered the requests. */
void zf_stream_top_up(ZfStream *stream, const ZfPrefetchQueue *queue, const ZfPrefetchRoom *share)
{
	ZfRun run = run_at(stream, &stream->walk);
	const ZfArray *array = zf_run_source(&run);
	uint64_t moves = stream->moves;
	uint64_t most_tiles = MIN(MIN(4 * moves * moves, 2 * moves + 64), MOST_TILES_AHEAD);

	if (!array)
		return;

	uint64_t window = window_for(array), in_memory = MIN(window, share->memory / 2);

	if (stream->tiling->array->stored->opens_late)
		open_ahead(stream, most_tiles, window);
	if (zf_array_sharding(array))
		fetch_shards(stream, queue, share, most_tiles, window);
	else if (!should_wait_for_more(stream, array, queue, most_tiles, in_memory))
		extend(stream, &stream->fetched, queue, most_tiles, in_memory, share->memory);
	if (stream->tiling->takes_little_of_chunks &&
	    (!stream->has_come_back || zf_section_layout(array)))
		return; /* each chunk may be wanted just once, or a section at a time */
	extend(stream, &stream->decoded, queue, whole_tiles(&stream->fetched),
	       MAX(DECODED_AHEAD, share->cores * array->chunk_bytes), share->memory / 2);
}
