/* A reader's walk over the tiles of one array, and how far ahead of it to load. No lock. */
#pragma once

#include "zarrfs/engine/goal.h"
#include "zarrfs/engine/prefetch/credit.h"
#include "zarrfs/engine/prefetch/walk.h"

/* The loads that are being queued for a run. */
typedef struct {
	const ZfRun *run;
	ZfGoal goal;
	uint64_t budget; /* in bytes */
	uint64_t room;   /* for what a walk takes of the same chunks after this run; or 0 */

	uint64_t bytes; /* of what was new, as it is kept */
	bool is_cut_short;
} ZfQueuing;

/* Queues what the cursor's piece needs, as far as the budget goes. */
typedef void ZfPrefetch(void *context, const ZfCursor *cursor, ZfQueuing *queuing);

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

	ZfTilesAhead opened, fetched, decoded;
	uint64_t passed_tiles, passed_bytes; /* of those that were fetched ahead */
	bool has_come_back;                  /* to chunks that an earlier tile needed */
} ZfStream;

/* From the first four of `queuing`. */
ZfQueuing zf_prefetch_run(const ZfPrefetchQueue *queue, ZfQueuing queuing);

ZfStream *zf_stream_new(const ZfTiling *tiling, const ZfWalk *walk, uint64_t reader,
                        uint64_t moves);
void zf_stream_free(void *stream);

bool zf_stream_is_headed_for(const ZfStream *stream, uint64_t tile);
void zf_stream_advance(ZfStream *stream);

/* Loads its window ahead, as far as its share and its reader's credit go. */
void zf_stream_top_up(ZfStream *stream, const ZfPrefetchQueue *queue, const ZfPrefetchRoom *share);

/* Forgets what it has queued. */
void zf_stream_rewind(ZfStream *stream);
