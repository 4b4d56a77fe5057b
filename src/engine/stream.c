#include "zarrfs/engine/stream.h"

#include "zarrfs/base/util.h"

#define FIRST_WINDOW (64 * ZF_MIB)
#define MOST_TILES_AHEAD 4096
#define LEAST_CHUNK_COST (16 * ZF_KIB) /* keeps a window of tiny chunks to thousands */
#define REORDERING 4                   /* tiles that a proven stream may skip */

uint64_t zf_supply(const ZfSupplier *supplier, const ZfRun *run, uint64_t budget)
{
	const ZfArray *array = run->tiling->array->stored;
	uint64_t cost = MAX(array->chunk_bytes, LEAST_CHUNK_COST), spent = 0;
	ZfCursor cursor;

	for (zf_cursor_start(&cursor, run); spent + cost <= budget && zf_cursor_next(&cursor);)
		spent += supplier->prefetch(supplier->context, array, cursor.chunk) ? cost : 0;
	return spent;
}

ZfStream *zf_stream_new(const ZfTiling *tiling, const ZfWalk *walk, uint64_t reader, uint64_t moves)
{
	ZfStream *stream = g_new(ZfStream, 1);

	*stream = (ZfStream){ tiling, *walk, reader, moves, g_get_monotonic_time() };
	stream->frontier = *walk;
	stream->window = FIRST_WINDOW;
	stream->wasted_before = UINT64_MAX;
	return stream;
}

void zf_stream_free(void *stream)
{
	g_queue_clear(&((ZfStream *)stream)->ahead);
	g_free(stream);
}

unsigned zf_stream_moves_to(const ZfStream *stream, uint64_t tile)
{
	ZfWalk walk = stream->walk;
	unsigned most = stream->moves >= REORDERING ? REORDERING : 1;

	for (unsigned moves = 1; moves <= most && zf_walk_advance(&walk, stream->tiling->count);
	     moves++)
		if ((uint64_t)walk.position == tile)
			return moves;
	return 0;
}

void zf_stream_advance(ZfStream *stream, unsigned moves)
{
	stream->moves += moves;
	stream->settling -= MIN(stream->settling, moves);
	while (moves-- > 0) {
		zf_walk_advance(&stream->walk, stream->tiling->count);
		stream->ahead_bytes -= GPOINTER_TO_SIZE(g_queue_pop_head(&stream->ahead));
	}
	if (stream->ahead.length == 0)
		stream->frontier = stream->walk;
}

static ZfRun run_at(const ZfStream *stream, const ZfWalk *walk)
{
	return (ZfRun){ stream->tiling, walk->position, stream->low, stream->high - stream->low };
}

static bool queue_tile(ZfStream *stream, const ZfSupplier *supplier, uint64_t share)
{
	if (stream->ahead_bytes >= share ||
	    !zf_walk_advance(&stream->frontier, stream->tiling->count))
		return false;

	ZfRun run = run_at(stream, &stream->frontier);
	uint64_t bytes = zf_supply(supplier, &run, share + share / 2 - stream->ahead_bytes);

	g_queue_push_tail(&stream->ahead, GSIZE_TO_POINTER(bytes));
	stream->ahead_bytes += bytes;
	return true;
}

/* The shard in which the walk's tile begins. */
static void *shard_at(const ZfStream *stream, const ZfWalk *walk)
{
	ZfRun run = run_at(stream, walk);
	uint64_t shard = 0, entry;
	ZfCursor cursor;

	zf_cursor_start(&cursor, &run);
	if (zf_cursor_next(&cursor))
		zf_array_find_shard(cursor.array, cursor.chunk, &shard, &entry);
	return GSIZE_TO_POINTER(shard);
}

/*
 * Chunks share a request only if they are queued together. So a batch goes on past the window
 * through the shards that it has begun, and even past `most_tiles` if that soon finishes them.
 */
static void queue_begun_shards(ZfStream *stream, const ZfSupplier *supplier, GHashTable *begun,
                               uint64_t most_tiles, uint64_t share)
{
	ZfWalk walk = stream->frontier;
	uint64_t tiles = stream->ahead.length, utmost = most_tiles + 2 * stream->moves;

	g_hash_table_add(begun, shard_at(stream, &walk));
	while (tiles <= utmost && zf_walk_advance(&walk, stream->tiling->count) &&
	       g_hash_table_contains(begun, shard_at(stream, &walk)))
		tiles++;
	if (tiles > utmost)
		tiles = most_tiles;
	while (stream->ahead.length < tiles && queue_tile(stream, supplier, share))
		continue;
}

static void queue_batch(ZfStream *stream, const ZfSupplier *supplier, uint64_t most_tiles,
                        uint64_t share)
{
	g_autoptr(GHashTable) begun = g_hash_table_new(NULL, NULL);

	do {
		if (stream->tiling->array->sharding)
			queue_begun_shards(stream, supplier, begun, most_tiles, share);
	} while (stream->ahead.length < most_tiles && stream->ahead_bytes < stream->window &&
	         queue_tile(stream, supplier, share));
}

/*
 * Trust comes quickly at first, and then keeps to twice the distance covered, which bounds what is
 * wasted when the reader stops. It queues a batch when a quarter of the window is free; among
 * shards, where larger batches mean fewer requests, when half of the tiles are.
 */
void zf_stream_top_up(ZfStream *stream, const ZfSupplier *supplier, uint64_t share, uint64_t wasted)
{
	uint64_t moves = stream->moves;
	uint64_t most_tiles = MIN(MIN(4 * moves * moves, 2 * moves + 64), MOST_TILES_AHEAD);

	if (wasted > stream->wasted_before)
		stream->window = MAX(stream->window / 2, FIRST_WINDOW);
	stream->wasted_before = wasted;
	stream->window = MIN(stream->window, share);
	if (stream->tiling->array->sharding
	            ? stream->ahead.length <= most_tiles / 2
	            : stream->ahead_bytes <= stream->window - stream->window / 4)
		queue_batch(stream, supplier, most_tiles, share);
}

void zf_stream_widen(ZfStream *stream)
{
	if (stream->ahead.length == 0 || stream->settling > 0)
		return;
	stream->window *= 2;
	stream->settling = stream->ahead.length / 2;
}
