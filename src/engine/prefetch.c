/*
 * The reads of one tile are a visit; a dense visit is read ahead within its tile. A succession of
 * visits is a stream; once its walk has predicted rightly, the tiles to come are loaded as well.
 */
#include "zarrfs/engine/prefetch.h"

#include "zarrfs/base/util.h"
#include "zarrfs/engine/walk.h"

#define DENSE_FROM (512 * ZF_KIB) /* more than the kernel reads ahead of a small read */
#define AHEAD_FACTOR 16           /* of what has been read so far */
#define FIRST_WINDOW (64 * ZF_MIB)
#define MOST_TILES_AHEAD 4096
#define LEAST_CHUNK_COST (16 * ZF_KIB) /* keeps a window of tiny chunks to thousands */
#define VISITS 96                      /* remembered, for each array of a file */
#define STREAMS 32
#define TRACKERS 1024
#define REORDERING 4 /* tiles that a proven stream may skip */
#define ACTIVE_FOR (2 * G_TIME_SPAN_SECOND)

typedef struct Stream Stream;

typedef struct {
	uint64_t tile;
	uint64_t low, high, read, loaded; /* bytes of the tile */
	Stream *stream;                   /* until it has waited once */
	gint64 read_at;
} Visit;

struct Stream {
	ZfWalk walk;
	uint64_t reader;
	uint64_t moves; /* that were predicted */
	gint64 moved_at;
	uint64_t low, high; /* what it reads of each tile */

	ZfWalk frontier;
	GQueue ahead; /* the bytes that were queued for each tile up to the frontier */
	uint64_t ahead_bytes, window, wasted_before;
	uint64_t settling; /* moves until the last growth of the window can have had its effect */
};

/* The readers of one tiling. Both queues have the latest first. */
typedef struct {
	const ZfTiling *tiling;
	GQueue visits, streams;
	unsigned surprises; /* recent visits that nothing predicted */
	GList link;
} Tracker;

struct ZfPrefetcher {
	uint64_t memory;
	ZfStats *stats;
	ZfPrefetch *prefetch;

	GMutex lock;
	void *context; /* of the call that holds the lock */
	GHashTable *trackers;
	GQueue by_use;
};

static void free_stream(void *data)
{
	Stream *stream = data;

	g_queue_clear(&stream->ahead);
	g_free(stream);
}

static void free_tracker(void *data)
{
	Tracker *tracker = data;

	g_queue_clear_full(&tracker->visits, g_free);
	g_queue_clear_full(&tracker->streams, free_stream);
	g_free(tracker);
}

ZfPrefetcher *zf_prefetcher_new(uint64_t memory, ZfStats *stats, ZfPrefetch *prefetch)
{
	ZfPrefetcher *prefetcher = g_new(ZfPrefetcher, 1);

	*prefetcher = (ZfPrefetcher){ memory, stats, prefetch };
	prefetcher->trackers = g_hash_table_new_full(NULL, NULL, NULL, free_tracker);
	g_mutex_init(&prefetcher->lock);
	return prefetcher;
}

void zf_prefetcher_free(ZfPrefetcher *prefetcher)
{
	g_hash_table_destroy(prefetcher->trackers);
	g_mutex_clear(&prefetcher->lock);
	g_free(prefetcher);
}

void zf_prefetcher_forget(ZfPrefetcher *prefetcher, GHashTable *arrays)
{
	ZF_LOCK_SCOPE(&prefetcher->lock);

	for (GList *link = prefetcher->by_use.head, *next; link; link = next) {
		const ZfTiling *tiling = ((const Tracker *)link->data)->tiling;

		next = link->next;
		if (g_hash_table_contains(arrays, tiling->array)) {
			g_queue_unlink(&prefetcher->by_use, link);
			g_hash_table_remove(prefetcher->trackers, tiling);
		}
	}
}

static void move_to_front(GQueue *queue, GList *link)
{
	g_queue_unlink(queue, link);
	g_queue_push_head_link(queue, link);
}

static Tracker *tracker_for(ZfPrefetcher *prefetcher, const ZfTiling *tiling)
{
	Tracker *tracker = g_hash_table_lookup(prefetcher->trackers, tiling);

	if (tracker) {
		move_to_front(&prefetcher->by_use, &tracker->link);
		return tracker;
	}
	if (prefetcher->by_use.length == TRACKERS) {
		const Tracker *oldest = g_queue_pop_tail_link(&prefetcher->by_use)->data;

		g_hash_table_remove(prefetcher->trackers, oldest->tiling);
	}
	tracker = g_new(Tracker, 1);
	*tracker = (Tracker){ tiling, .link.data = tracker };
	g_hash_table_insert(prefetcher->trackers, (void *)tiling, tracker);
	g_queue_push_head_link(&prefetcher->by_use, &tracker->link);
	return tracker;
}

/* Queues the run's chunks until `budget` is spent, and returns the bytes that were new. */
static uint64_t load(ZfPrefetcher *prefetcher, const ZfRun *run, uint64_t budget)
{
	const ZfArray *array = run->tiling->array->stored;
	uint64_t cost = MAX(array->chunk_bytes, LEAST_CHUNK_COST), spent = 0;
	ZfCursor cursor;

	for (zf_cursor_start(&cursor, run); spent + cost <= budget && zf_cursor_next(&cursor);)
		spent += prefetcher->prefetch(prefetcher->context, array, cursor.chunk) ? cost : 0;
	return spent;
}

/* A third of memory, shared among the streams that are on the move. */
static uint64_t fair_share(const ZfPrefetcher *prefetcher)
{
	gint64 since = g_get_monotonic_time() - ACTIVE_FOR;
	uint64_t active = 0;

	for (const GList *used = prefetcher->by_use.head; used; used = used->next) {
		const Tracker *tracker = used->data;
		const GList *link = tracker->streams.head;

		if (link && ((const Stream *)link->data)->moved_at < since)
			break;
		for (; link && ((const Stream *)link->data)->moved_at >= since; link = link->next)
			active += ((const Stream *)link->data)->ahead.length > 0;
	}
	return prefetcher->memory / 3 / MAX(active, 1);
}

/* The shard in which a run begins. */
static void *shard_of(const ZfRun *run)
{
	uint64_t shard = 0, entry;
	ZfCursor cursor;

	zf_cursor_start(&cursor, run);
	if (zf_cursor_next(&cursor))
		zf_array_find_shard(cursor.array, cursor.chunk, &shard, &entry);
	return GSIZE_TO_POINTER(shard);
}

/*
 * Chunks share a request only if they are queued together. So a batch goes on past the window, to
 * the end of the shards that it has begun.
 */
static void queue_batch(ZfPrefetcher *prefetcher, const ZfTiling *tiling, Stream *stream,
                        uint64_t most_tiles, uint64_t share)
{
	g_autoptr(GHashTable) begun = tiling->array->sharding ? g_hash_table_new(NULL, NULL) : NULL;
	ZfWalk next = stream->frontier;

	while (stream->ahead.length < most_tiles && stream->ahead_bytes < share &&
	       zf_walk_advance(&next, tiling->count)) {
		ZfRun run = { tiling, next.position, stream->low, stream->high - stream->low };
		bool is_in_begun_shard = begun && !g_hash_table_add(begun, shard_of(&run));

		if (stream->ahead_bytes >= stream->window && !is_in_begun_shard)
			return;

		uint64_t bytes = load(prefetcher, &run, share + share / 2 - stream->ahead_bytes);

		g_queue_push_tail(&stream->ahead, GSIZE_TO_POINTER(bytes));
		stream->ahead_bytes += bytes;
		stream->frontier = next;
	}
}

/*
 * Trust comes quickly at first, and then keeps to twice the distance covered, which bounds what is
 * wasted when the reader stops. It waits until a quarter of the room is free, to queue a batch.
 */
static void top_up(ZfPrefetcher *prefetcher, const ZfTiling *tiling, Stream *stream)
{
	uint64_t moves = stream->moves, share = fair_share(prefetcher);
	uint64_t most_tiles = MIN(MIN(4 * moves * moves, 2 * moves + 64), MOST_TILES_AHEAD);
	uint64_t wasted = prefetcher->stats->values[ZF_PREFETCH_WASTED];

	if (wasted > stream->wasted_before)
		stream->window = MAX(stream->window / 2, FIRST_WINDOW);
	stream->wasted_before = wasted;
	stream->window = MIN(stream->window, share);
	if (stream->ahead_bytes <= stream->window - stream->window / 4 &&
	    (!tiling->array->sharding || stream->ahead.length <= most_tiles - most_tiles / 4))
		queue_batch(prefetcher, tiling, stream, most_tiles, share);
}

/* How many moves take the stream to `tile`; 0 if it is not headed there. */
static unsigned moves_to(const Stream *stream, const ZfTiling *tiling, uint64_t tile)
{
	ZfWalk walk = stream->walk;
	unsigned most = stream->moves >= REORDERING ? REORDERING : 1;

	for (unsigned moves = 1; moves <= most && zf_walk_advance(&walk, tiling->count); moves++)
		if ((uint64_t)walk.position == tile)
			return moves;
	return 0;
}

static void advance(Stream *stream, const ZfTiling *tiling, unsigned moves)
{
	stream->moves++;
	stream->settling -= MIN(stream->settling, moves);
	while (moves-- > 0) {
		zf_walk_advance(&stream->walk, tiling->count);
		stream->ahead_bytes -= GPOINTER_TO_SIZE(g_queue_pop_head(&stream->ahead));
	}
	if (stream->ahead.length == 0)
		stream->frontier = stream->walk;
}

static Stream *add_stream(Tracker *tracker, const ZfWalk *walk, uint64_t reader, uint64_t moves)
{
	Stream *stream = g_new(Stream, 1);

	*stream = (Stream){ *walk,
		            reader,
		            moves,
		            g_get_monotonic_time(),
		            .frontier = *walk,
		            .window = FIRST_WINDOW,
		            .wasted_before = UINT64_MAX };
	g_queue_push_head(&tracker->streams, stream);
	return stream;
}

/* An old guess goes first, so that a burst of guesses does not cost a proven stream its place. */
static Stream *least_promising(Tracker *tracker)
{
	for (guint age = tracker->streams.length; age-- > STREAMS / 2;) {
		Stream *stream = g_queue_peek_nth(&tracker->streams, age);

		if (stream->moves < 2)
			return stream;
	}
	return g_queue_peek_tail(&tracker->streams);
}

static void trim_streams(Tracker *tracker)
{
	while (tracker->streams.length > STREAMS) {
		Stream *victim = least_promising(tracker);

		for (GList *link = tracker->visits.head; link; link = link->next)
			if (((Visit *)link->data)->stream == victim)
				((Visit *)link->data)->stream = NULL;
		g_queue_remove(&tracker->streams, victim);
		free_stream(victim);
	}
}

static Stream *follow(Tracker *tracker, uint64_t tile)
{
	GList *best = NULL;
	unsigned best_moves = 0;

	for (GList *link = tracker->streams.head; link; link = link->next) {
		const Stream *stream = link->data;
		unsigned moves = moves_to(stream, tracker->tiling, tile);

		if (moves && (!best || stream->moves > ((const Stream *)best->data)->moves)) {
			best = link;
			best_moves = moves;
		}
	}
	if (!best)
		return NULL;
	advance(best->data, tracker->tiling, best_moves);
	move_to_front(&tracker->streams, best);
	return best->data;
}

/*
 * A visit that nothing predicted may be the next step of the reader's last walk in two ways: as the
 * start of a new stride, or as one more loop around the walk so far. A step to a neighbouring tile
 * needs no guess, whoever made it.
 */
static Stream *guess(Tracker *tracker, uint64_t tile, uint64_t reader)
{
	const Stream *last = NULL, *neighbour = NULL;
	ZfWalk walk = { (int64_t)tile };

	for (const GList *link = tracker->streams.tail; link; link = link->prev) {
		const Stream *stream = link->data;

		last = stream->reader == reader ? stream : last;
		neighbour = llabs(stream->walk.position - (int64_t)tile) == 1 ? stream : neighbour;
	}
	if (neighbour || last) {
		walk.position = (neighbour ? neighbour : last)->walk.position;
		zf_walk_learn(&walk, (int64_t)tile);
	}

	Stream *stream = add_stream(tracker, &walk, reader, neighbour != NULL);

	if (last && last->walk.depth > 0) {
		walk = last->walk;
		zf_walk_learn(&walk, (int64_t)tile);
		if (walk.depth > 1)
			add_stream(tracker, &walk, reader, MIN(last->moves, 1));
	}
	return stream;
}

/* A read of a tile that was finished, or left a while ago, begins a new visit. */
static Visit *find_visit(Tracker *tracker, uint64_t tile)
{
	for (GList *link = tracker->visits.head; link; link = link->next) {
		Visit *visit = link->data;

		if (visit->tile != tile)
			continue;
		if (link->prev && (visit->read == tracker->tiling->tile_bytes ||
		                   visit->read_at < g_get_monotonic_time() - ACTIVE_FOR))
			return NULL;
		move_to_front(&tracker->visits, link);
		return visit;
	}
	return NULL;
}

static Visit *begin_visit(ZfPrefetcher *prefetcher, Tracker *tracker, const ZfRun *run,
                          uint64_t reader)
{
	Stream *stream = follow(tracker, run->tile);
	Visit *visit = g_new(Visit, 1);

	if (!stream)
		stream = guess(tracker, run->tile, reader);
	stream->reader = reader;
	stream->moved_at = g_get_monotonic_time();
	tracker->surprises = stream->moves >= 3 ? tracker->surprises / 2
	                                        : MIN(tracker->surprises + (stream->moves == 0), 8);

	/* The tiles to come will be read as the last one was. */
	const Visit *last = g_queue_peek_head(&tracker->visits);

	stream->low = MIN(run->offset, last ? last->low : UINT64_MAX);
	stream->high = MAX(run->offset + run->size, last ? last->high : 0);
	if (stream->moves >= (tracker->surprises <= 2 ? 1 : 3))
		top_up(prefetcher, tracker->tiling, stream);

	*visit = (Visit){ run->tile, run->offset, run->offset, .stream = stream };
	g_queue_push_head(&tracker->visits, visit);
	if (tracker->visits.length > VISITS)
		g_free(g_queue_pop_tail(&tracker->visits));
	trim_streams(tracker);
	return visit;
}

static void continue_visit(ZfPrefetcher *prefetcher, Visit *visit, const ZfRun *run)
{
	uint64_t end = run->offset + run->size, slack = MAX(visit->read, DENSE_FROM);

	if (run->offset > visit->high + slack || end + slack < visit->low)
		*visit = (Visit){ visit->tile, run->offset, .stream = visit->stream };
	visit->read_at = g_get_monotonic_time();
	visit->low = MIN(visit->low, run->offset);
	visit->high = MAX(visit->high, end);
	visit->read = MIN(visit->read + run->size, visit->high - visit->low);
	if (visit->read < DENSE_FROM || visit->read < (visit->high - visit->low) / 2)
		return;

	uint64_t share = prefetcher->memory / 8;
	uint64_t reach = MIN(AHEAD_FACTOR * visit->read, share);
	uint64_t from = MAX(visit->high, visit->loaded);
	uint64_t to = MIN(visit->high + reach, run->tiling->tile_bytes);

	if (from < to && from <= visit->high + reach / 2) {
		load(prefetcher, &(ZfRun){ run->tiling, run->tile, from, to - from }, 2 * share);
		visit->loaded = to;
	}
}

static void widen(Stream *stream)
{
	if (stream->ahead.length == 0 || stream->settling > 0)
		return;
	stream->window *= 2;
	stream->settling = stream->ahead.length / 2;
}

void zf_prefetcher_observe(ZfPrefetcher *prefetcher, const ZfRun *run, uint64_t reader, bool waited,
                           void *context)
{
	ZF_LOCK_SCOPE(&prefetcher->lock);
	Tracker *tracker = tracker_for(prefetcher, run->tiling);
	Visit *visit = find_visit(tracker, run->tile);

	prefetcher->context = context;
	if (!visit)
		visit = begin_visit(prefetcher, tracker, run, reader);
	continue_visit(prefetcher, visit, run);
	if (waited && visit->stream)
		widen(g_steal_pointer(&visit->stream));
}
