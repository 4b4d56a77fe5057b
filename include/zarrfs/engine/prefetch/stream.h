/* A reader's walk over the tiles of one array, and how far ahead of it to load. No lock. */
#pragma once

#include "zarrfs/engine/goal.h"
#include "zarrfs/engine/prefetch/credit.h"
#include "zarrfs/engine/prefetch/walk.h"

#define ZF_FIRST_REQUESTS_AHEAD 512 /* since a tile may be thousands of tiny chunks */

/* Queues a source chunk, and returns the bytes that it adds to what is kept ahead. */
typedef uint64_t ZfPrefetch(void *context, const ZfTiling *tiling, const ZfArray *source,
                            uint64_t chunk, ZfGoal goal);

typedef struct {
	uint64_t memory, spill; /* bytes */
	unsigned cores;
} ZfPrefetchRoom;

typedef struct {
	ZfPrefetch *prefetch;
	void *context;
	ZfCredits *credits;
} ZfPrefetchQueue;

/* How far ahead of the reader chunks have been given one goal. */
typedef struct {
	ZfGoal goal;
	ZfWalk walk;
	GQueue tiles; /* the bytes that were queued for each */
	uint64_t bytes;
	bool is_unfinished; /* the last tile, for want of room or credit */
} ZfTilesAhead;

typedef struct {
	const ZfTiling *tiling;
	ZfWalk walk;
	uint64_t reader;
	uint64_t moves; /* that were predicted */
	gint64 moved_at;
	uint64_t low, high; /* what it reads of each tile */

	ZfTilesAhead fetched, decoded;
	uint64_t passed_tiles, passed_bytes; /* of those that were fetched ahead */
	bool has_come_back;                  /* to chunks that an earlier tile needed */
	uint64_t depth, wasted_before;
	uint64_t settling; /* moves until the last growth of the depth can have had its effect */
} ZfStream;

typedef struct {
	uint64_t bytes, chunks; /* that were new */
	bool is_whole;
} ZfQueued;

/* Queues the run's chunks until `budget` is spent. */
ZfQueued zf_prefetch_run(const ZfPrefetchQueue *queue, const ZfRun *run, ZfGoal goal,
                         uint64_t budget);

ZfStream *zf_stream_new(const ZfTiling *tiling, const ZfWalk *walk, uint64_t reader,
                        uint64_t moves);
void zf_stream_free(void *stream);

/* Gives a stream that has not moved yet a walk from where it is, and the trust of one move. */
void zf_stream_presume(ZfStream *stream, const ZfWalk *walk);

/* How many moves take the stream to `tile`; 0 if it is not headed there. */
unsigned zf_stream_moves_to(const ZfStream *stream, uint64_t tile);
void zf_stream_advance(ZfStream *stream, unsigned moves);

/* Loads ahead within its share and its reader's credit. `wasted` counts all prefetched chunks
 * evicted unread. */
void zf_stream_top_up(ZfStream *stream, const ZfPrefetchQueue *queue, const ZfPrefetchRoom *share,
                      uint64_t wasted);

/* Forgets what it has queued. */
void zf_stream_rewind(ZfStream *stream);

/* Says that the reader had to wait for the store. */
void zf_stream_deepen(ZfStream *stream);
