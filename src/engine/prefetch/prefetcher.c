/*
 * The reads of one tile are a visit; a dense visit is read ahead within its tile. A succession of
 * visits is a stream; once its walk has predicted rightly, the tiles to come are loaded as well.
 */
#include "zarrfs/engine/prefetch/prefetcher.h"

#include "zarrfs/base/budget.h"
#include "zarrfs/base/util.h"

#define DENSE_FROM (512 * ZF_KIB)     /* more than the kernel reads ahead of a small read */
#define MOST_READAHEAD (2 * ZF_MIB)   /* by the kernel, and at most four times a read */
#define AHEAD_FACTOR 16               /* of what has been read so far */
#define KERNEL_REQUEST (128 * ZF_KIB) /* the pieces of a longer read */
#define LEAST_AHEAD (4 * ZF_MIB)      /* of a dense visit to a contiguous tile */
#define VISITS 96                     /* remembered, for each array of a file */
#define TELLING_VISITS 16
#define STREAMS 32
#define PARTITIONS 8
#define TRACKERS 128 /* in each */
#define ACTIVE_FOR (2 * G_TIME_SPAN_SECOND)

typedef struct {
	uint64_t tile, reader;
	uint64_t low, high, read, loaded; /* bytes of the tile */
	gint64 read_at;
	uint64_t doubted; /* tiles up to this one that may be readahead, and still owe credit */
} Visit;

/* The readers of one tiling. Both queues have the latest first. */
typedef struct {
	const ZfTiling *tiling;
	GQueue visits, streams;
	unsigned surprises; /* recent visits that nothing predicted */
	GList link;
} Tracker;

/* Some of the tilings, so that readers of the others need not wait. */
typedef struct {
	ZfPrefetcher *prefetcher;
	_Atomic uint64_t active;   /* streams on the move, */
	_Atomic gint64 counted_at; /* as of this time */

	GMutex lock;
	ZfPrefetchQueue queue; /* with the context of the call that holds the lock */
	GHashTable *trackers;
	GQueue by_use;
} Partition;

struct ZfPrefetcher {
	ZfPrefetchRoom room;
	ZfCredits *credits;
	Partition partitions[PARTITIONS];
};

static void free_tracker(void *data)
{
	Tracker *tracker = data;

	g_queue_clear_full(&tracker->visits, g_free);
	g_queue_clear_full(&tracker->streams, zf_stream_free);
	g_free(tracker);
}

ZfPrefetcher *zf_prefetcher_new(const ZfPrefetchRoom *room, ZfPrefetch *prefetch)
{
	ZfPrefetcher *prefetcher = g_new(ZfPrefetcher, 1);

	*prefetcher = (ZfPrefetcher){ .room = *room, .credits = zf_credits_new() };
	for (size_t i = 0; i < PARTITIONS; i++) {
		Partition *partition = &prefetcher->partitions[i];

		partition->prefetcher = prefetcher;
		partition->queue =
		        (ZfPrefetchQueue){ .prefetch = prefetch, .credits = prefetcher->credits };
		partition->trackers = g_hash_table_new_full(NULL, NULL, NULL, free_tracker);
		g_mutex_init(&partition->lock);
	}
	return prefetcher;
}

void zf_prefetcher_free(ZfPrefetcher *prefetcher)
{
	for (size_t i = 0; i < PARTITIONS; i++) {
		g_hash_table_destroy(prefetcher->partitions[i].trackers);
		g_mutex_clear(&prefetcher->partitions[i].lock);
	}
	zf_credits_free(prefetcher->credits);
	g_free(prefetcher);
}

ZfCredits *zf_prefetcher_credits(ZfPrefetcher *prefetcher)
{
	return prefetcher->credits;
}

void zf_prefetcher_rewind(ZfPrefetcher *prefetcher)
{
	for (size_t i = 0; i < PARTITIONS; i++) {
		ZF_LOCK_SCOPE(&prefetcher->partitions[i].lock);

		for (GList *used = prefetcher->partitions[i].by_use.head; used; used = used->next)
			for (GList *link = ((Tracker *)used->data)->streams.head; link;
			     link = link->next)
				zf_stream_rewind(link->data);
	}
}

static void forget_trackers(Partition *partition, GHashTable *arrays)
{
	ZF_LOCK_SCOPE(&partition->lock);

	for (GList *link = partition->by_use.head, *next; link; link = next) {
		const ZfTiling *tiling = ((const Tracker *)link->data)->tiling;

		next = link->next;
		if (g_hash_table_contains(arrays, tiling->array)) {
			g_queue_unlink(&partition->by_use, link);
			g_hash_table_remove(partition->trackers, tiling);
		}
	}
}

void zf_prefetcher_forget(ZfPrefetcher *prefetcher, GHashTable *arrays)
{
	for (size_t i = 0; i < PARTITIONS; i++)
		forget_trackers(&prefetcher->partitions[i], arrays);
}

static void move_to_front(GQueue *queue, GList *link)
{
	g_queue_unlink(queue, link);
	g_queue_push_head_link(queue, link);
}

static Tracker *tracker_for(Partition *partition, const ZfTiling *tiling)
{
	Tracker *tracker = g_hash_table_lookup(partition->trackers, tiling);

	if (tracker) {
		move_to_front(&partition->by_use, &tracker->link);
		return tracker;
	}
	if (partition->by_use.length == TRACKERS) {
		const Tracker *oldest = g_queue_pop_tail_link(&partition->by_use)->data;

		g_hash_table_remove(partition->trackers, oldest->tiling);
	}
	tracker = g_new(Tracker, 1);
	*tracker = (Tracker){ tiling, .link.data = tracker };
	g_hash_table_insert(partition->trackers, (void *)tiling, tracker);
	g_queue_push_head_link(&partition->by_use, &tracker->link);
	return tracker;
}

static uint64_t count_streams_moved(const Partition *partition, gint64 since)
{
	uint64_t active = 0;

	for (const GList *used = partition->by_use.head; used; used = used->next) {
		const Tracker *tracker = used->data;
		const GList *link = tracker->streams.head;

		if (link && ((const ZfStream *)link->data)->moved_at < since)
			break;
		for (; link && ((const ZfStream *)link->data)->moved_at >= since; link = link->next)
			active += ((const ZfStream *)link->data)->fetched.tiles.length > 0;
	}
	return active;
}

/* The memory and the spill file for reading ahead, shared among the streams on the move. */
static ZfPrefetchRoom fair_share(Partition *own)
{
	const ZfPrefetcher *prefetcher = own->prefetcher;
	gint64 now = g_get_monotonic_time();
	uint64_t active = 0;

	own->active = count_streams_moved(own, now - ACTIVE_FOR);
	own->counted_at = now;
	for (size_t i = 0; i < PARTITIONS; i++)
		if (prefetcher->partitions[i].counted_at >= now - ACTIVE_FOR)
			active += prefetcher->partitions[i].active;
	active = MAX(active, 1);
	return (ZfPrefetchRoom){ zf_share_of(prefetcher->room.memory, ZF_READ_AHEAD) / active,
		                 zf_share_of(prefetcher->room.spill, ZF_READ_AHEAD) / active,
		                 prefetcher->room.cores };
}

static ZfStream *add_stream(Tracker *tracker, const ZfWalk *walk, uint64_t reader, uint64_t moves)
{
	ZfStream *stream = zf_stream_new(tracker->tiling, walk, reader, moves);

	g_queue_push_head(&tracker->streams, stream);
	return stream;
}

/* Old guesses go first, and this reader's before all, so that its jumps stop no other's walk. */
static ZfStream *least_promising(Tracker *tracker, uint64_t reader)
{
	ZfStream *oldest_guess = NULL;

	for (guint age = tracker->streams.length; age-- > STREAMS / 2;) {
		ZfStream *stream = g_queue_peek_nth(&tracker->streams, age);

		if (stream->moves < 2 && stream->reader == reader)
			return stream;
		if (stream->moves < 2 && !oldest_guess)
			oldest_guess = stream;
	}
	return oldest_guess ? oldest_guess : g_queue_peek_tail(&tracker->streams);
}

static void trim_streams(Tracker *tracker, uint64_t reader)
{
	while (tracker->streams.length > STREAMS) {
		ZfStream *victim = least_promising(tracker, reader);

		g_queue_remove(&tracker->streams, victim);
		zf_stream_free(victim);
	}
}

static ZfStream *follow(Tracker *tracker, uint64_t tile)
{
	GList *best = NULL;

	for (GList *link = tracker->streams.head; link; link = link->next) {
		const ZfStream *stream = link->data;

		if (zf_stream_is_headed_for(stream, tile) &&
		    (!best || stream->moves > ((const ZfStream *)best->data)->moves))
			best = link;
	}
	if (!best)
		return NULL;
	zf_stream_advance(best->data);
	move_to_front(&tracker->streams, best);
	return best->data;
}

/*
 * A visit that nothing predicted may be the next step of the reader's last walk in two ways: as the
 * start of a new stride, or as one more loop around the walk so far. A step to a neighbouring tile
 * needs no guess, whoever made it.
 */
static ZfStream *guess(Tracker *tracker, uint64_t tile, uint64_t reader)
{
	const ZfStream *last = NULL, *neighbour = NULL;
	ZfWalk walk = { (int64_t)tile };

	for (const GList *link = tracker->streams.tail; link; link = link->prev) {
		const ZfStream *stream = link->data;

		last = stream->reader == reader ? stream : last;
		neighbour = llabs(stream->walk.position - (int64_t)tile) == 1 ? stream : neighbour;
	}
	if (neighbour || last) {
		walk.position = (neighbour ? neighbour : last)->walk.position;
		zf_walk_learn(&walk, (int64_t)tile);
	}

	ZfStream *stream = add_stream(tracker, &walk, reader, neighbour != NULL);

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

/*
 * The tiles to come will be read as the last ones were. One alone would mislead: the kernel may not
 * have finished it, and the edges of a small read move with its pages.
 */
static void foresee_extent(ZfStream *stream, const Tracker *tracker, const ZfRun *run)
{
	const GList *link = tracker->visits.head;

	stream->low = run->offset;
	stream->high = run->offset + run->size;
	for (unsigned age = 0; link && age < TELLING_VISITS; age++, link = link->next) {
		const Visit *visit = link->data;

		if (age == 0 || visit->reader == stream->reader) {
			stream->low = MIN(stream->low, visit->low);
			stream->high = MAX(stream->high, visit->high);
		}
	}
}

/*
 * Where no hole parts the tiles and they are read whole, the kernel runs on into the next few by
 * itself. Its requests overlap, so they may be seen in any order.
 */
static uint64_t moves_to_trust(const Tracker *tracker, const ZfStream *stream)
{
	uint64_t size = tracker->tiling->tile_bytes, usual = tracker->surprises <= 2 ? 1 : 3;
	bool runs_on = tracker->tiling->is_contiguous && stream->low == 0 && stream->high == size;

	return runs_on ? MAX(usual, 1 + MIN(zf_div_up(MOST_READAHEAD, size), 4)) : usual;
}

/* Tiny tiles count as larger, so that few are ever in doubt. */
static uint64_t step_of(const ZfTiling *tiling)
{
	return MAX(tiling->tile_bytes, DENSE_FROM / TELLING_VISITS);
}

/* The kernel runs on into the next tiles, in any order, whether the reader will or not. */
static uint64_t count_doubted(const Tracker *tracker, const ZfRun *run)
{
	const GList *link = tracker->visits.head;

	if (run->offset >= DENSE_FROM ||
	    (!run->tiling->is_contiguous && run->tiling->tile_bytes <= KERNEL_REQUEST))
		return 0;
	for (unsigned age = 0; link && age < TELLING_VISITS; age++, link = link->next) {
		const Visit *last = link->data;

		if (last->tile < run->tile &&
		    run->tile - last->tile <= zf_div_up(DENSE_FROM, step_of(run->tiling)))
			return last->doubted + (run->tile - last->tile);
	}
	return 0;
}

/* A tile was really read once the requests have gone further from its start than readahead does. */
static void repay_doubted(ZfCredits *credits, Visit *visit, const ZfTiling *tiling)
{
	for (; visit->doubted > 0 &&
	       (visit->doubted - 1) * step_of(tiling) + visit->read >= DENSE_FROM;
	     visit->doubted--)
		zf_credits_note_visit(credits, tiling, visit->tile - (visit->doubted - 1));
}

static Visit *begin_visit(Partition *partition, Tracker *tracker, const ZfObservation *seen)
{
	const ZfRun *run = seen->run;
	uint64_t reader = seen->reader;
	ZfStream *stream = follow(tracker, run->tile);
	Visit *visit = g_new(Visit, 1);
	uint64_t doubted = count_doubted(tracker, run);

	if (!stream)
		stream = guess(tracker, run->tile, reader);
	if (stream->reader != reader)
		zf_credits_note_followed(partition->queue.credits, stream->reader);
	if (doubted == 0)
		zf_credits_note_visit(partition->queue.credits, run->tiling, run->tile);
	stream->reader = reader;
	stream->moved_at = g_get_monotonic_time();
	tracker->surprises = stream->moves >= 3 ? tracker->surprises / 2
	                                        : MIN(tracker->surprises + (stream->moves == 0), 8);

	foresee_extent(stream, tracker, run);
	if (stream->moves >= moves_to_trust(tracker, stream)) {
		ZfPrefetchRoom share = fair_share(partition);

		zf_stream_top_up(stream, &partition->queue, &share);
	}

	*visit = (Visit){ run->tile, reader, run->offset, run->offset, .doubted = doubted };
	g_queue_push_head(&tracker->visits, visit);
	if (tracker->visits.length > VISITS)
		g_free(g_queue_pop_tail(&tracker->visits));
	trim_streams(tracker, reader);
	return visit;
}

/* How far past what has been read of its tile a visit is worth loading. */
static uint64_t reach_of(const Visit *visit, const ZfRun *run)
{
	if (visit->read < MAX(DENSE_FROM, (visit->high - visit->low) / 2))
		return 0;
	return run->tiling->is_contiguous ? visit->read / 2 + LEAST_AHEAD
	                                  : AHEAD_FACTOR * visit->read;
}

static void continue_visit(Partition *partition, Visit *visit, const ZfRun *run)
{
	uint64_t end = run->offset + run->size, slack = MAX(visit->read, DENSE_FROM);

	if (run->offset > visit->high + slack || end + slack < visit->low)
		*visit = (Visit){ visit->tile, visit->reader, run->offset };
	visit->read_at = g_get_monotonic_time();
	visit->low = MIN(visit->low, run->offset);
	visit->high = MAX(visit->high, end);
	visit->read = MIN(visit->read + run->size, visit->high - visit->low);
	repay_doubted(partition->queue.credits, visit, run->tiling);

	uint64_t share = zf_share_of(partition->prefetcher->room.memory, ZF_READ_AHEAD) / 2;
	uint64_t reach = MIN(reach_of(visit, run), share);
	uint64_t from = MAX(visit->high, visit->loaded);
	uint64_t to = MIN(visit->high + reach, run->tiling->tile_bytes);

	if (from < to && from <= visit->high + reach / 2) {
		zf_prefetch_run(
		        &partition->queue,
		        (ZfQueuing){ .run = &(ZfRun){ run->tiling, run->tile, from, to - from },
		                     .goal = run->tiling->takes_little_of_chunks ? ZF_FETCH
		                                                                 : ZF_DECODE,
		                     .budget = share + share / 2 });
		visit->loaded = to;
	}
}

void zf_prefetcher_observe(ZfPrefetcher *prefetcher, const ZfObservation *seen, void *context)
{
	const ZfRun *run = seen->run;
	Partition *partition =
	        &prefetcher->partitions[zf_hash_mix((uintptr_t)run->tiling) % PARTITIONS];
	ZF_LOCK_SCOPE(&partition->lock);
	Tracker *tracker = tracker_for(partition, run->tiling);
	Visit *visit = find_visit(tracker, run->tile);

	partition->queue.context = context;
	if (seen->downloaded > 0)
		zf_credits_earn(partition->queue.credits, seen->reader, run->tiling,
		                seen->downloaded);
	if (!visit)
		visit = begin_visit(partition, tracker, seen);
	continue_visit(partition, visit, run);
}
