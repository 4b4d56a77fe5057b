#include "zarrfs/export/warm.h"

#include <inttypes.h>

#include "zarrfs/array/chunk_set.h"
#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/engine/gather.h"
#include "zarrfs/engine/prefetch/prediction.h"

#define BATCH 2048      /* chunks that are queued together, while as many are under way */
#define PIECE_WEIGHT 16 /* in chunks, since a piece may be many sections */

typedef struct {
	ZfOperation operation; /* first, for its callbacks */
	const ZfReadPath *path;
	ZfSubset *subset;
	GPtrArray *parts;
	ZfTiling *tilings; /* for each part, one tile */
	uint64_t chunk_count;
	ZfStats stats_before;
	ZfTally used_before;
	char *summary;

	/* The next chunk: its position in a shard of a part's set, or a piece of sections. */
	guint part;
	ZfRun run;
	ZfCursor cursor;
	ZfChunkSet chunks;
	ZfBox shard, at;
	uint64_t queued;
	bool lacks_quota;
	ZfWaitSet set;

	GMutex lock;
	GCond changed;
	uint64_t done;
	GError *error;
} Warmer;

typedef struct {
	ZfGathering gathering; /* first, for its callback */
	Warmer *warmer;
	uint64_t weight;
} Wait;

static void end_wait(ZfGathering *gathering)
{
	g_autofree Wait *wait = (Wait *)gathering;
	g_autoptr(GError) error = gathering->error;
	Warmer *warmer = wait->warmer;
	ZF_LOCK_SCOPE(&warmer->lock);

	if (!warmer->error)
		warmer->error = g_steal_pointer(&error);
	warmer->done += wait->weight;
	g_cond_signal(&warmer->changed);
}

static ZfRun all_of(const ZfTiling *tiling)
{
	return (ZfRun){ .tiling = tiling, .size = tiling->tile_bytes };
}

/* Has `shard` be the set's chunks from `low` on that share a shard, in one dimension. */
static void enter_shard(ZfBox *shard, const ZfChunkSet *chunks, size_t axis, uint64_t low)
{
	const ZfSharding *sharding = zf_array_sharding(chunks->stored);
	uint64_t high = sharding ? low + 1 : chunks->shape[axis];

	while (sharding && high < chunks->shape[axis] &&
	       zf_chunk_set_index(chunks, axis, high) / sharding->grid[axis] ==
	               zf_chunk_set_index(chunks, axis, low) / sharding->grid[axis])
		high++;
	shard->low[axis] = low;
	shard->high[axis] = high;
}

static bool next_shard(ZfBox *shard, const ZfChunkSet *chunks)
{
	for (size_t axis = shard->rank; axis-- > 0;) {
		bool goes_on = shard->high[axis] < chunks->shape[axis];

		enter_shard(shard, chunks, axis, goes_on ? shard->high[axis] : 0);
		if (goes_on)
			return true;
	}
	return false;
}

static void enter_part(Warmer *warmer)
{
	warmer->run = all_of(&warmer->tilings[warmer->part++]);
	if (warmer->run.tiling->has_sections) {
		zf_cursor_start(&warmer->cursor, &warmer->run);
		zf_cursor_next_chunk(&warmer->cursor);
		return;
	}
	zf_chunk_set_clear(&warmer->chunks);
	warmer->chunks = zf_chunk_set_of(warmer->run.tiling->array, NULL);
	warmer->shard = (ZfBox){ .rank = warmer->chunks.stored->rank };
	for (size_t axis = 0; axis < warmer->shard.rank; axis++)
		enter_shard(&warmer->shard, &warmer->chunks, axis, 0);
	warmer->at = warmer->shard;
}

/* Shard by shard, so that neighbours share requests. */
static bool step_in_part(Warmer *warmer)
{
	if (warmer->run.tiling->has_sections)
		return zf_cursor_next_chunk(&warmer->cursor);
	if (zf_box_step(&warmer->shard, warmer->at.low))
		return true;

	bool goes_on = next_shard(&warmer->shard, &warmer->chunks);

	warmer->at = warmer->shard;
	return goes_on;
}

/* A need is put off if the user's quota has no room for it beside those that are under way. */
static void take_need(void *context, const ZfPiece *piece, const ZfNeed *need)
{
	Wait *wait = context;
	Warmer *warmer = wait->warmer;

	warmer->lacks_quota |= !zf_may_prefetch(warmer->path, warmer->set.reader.user, need) &&
	                       warmer->queued > warmer->operation.progress.done;
	if (!warmer->lacks_quota)
		zf_gather(&wait->gathering, piece, need);
}

static void queue_next(Warmer *warmer)
{
	const ZfChunkSet *chunks = &warmer->chunks;
	Wait *wait = g_new(Wait, 1);
	ZfPiece piece = { .tiling = warmer->run.tiling, .source = chunks->stored };
	bool is_piece = piece.tiling->has_sections;

	*wait = (Wait){ .gathering = { .path = warmer->path,
		                       .set = &warmer->set,
		                       .proceed = end_wait,
		                       .pending = 1 },
		        .warmer = warmer,
		        .weight = is_piece ? PIECE_WEIGHT : 1 };
	if (is_piece)
		zf_piece_describe(&piece, &warmer->cursor, &warmer->run, NULL);
	else
		piece.chunk = zf_chunk_set_nth(
		        chunks, zf_ravel(warmer->shard.rank, warmer->at.low, chunks->shape));
	zf_visit_needs(warmer->path, &warmer->cursor, &piece, take_need, wait);
	warmer->queued += wait->weight;
	if (warmer->lacks_quota)
		warmer->operation.progress.total += wait->weight; /* it is queued again */
	else if (!step_in_part(warmer) && warmer->part < warmer->parts->len)
		enter_part(warmer);
	if (--wait->gathering.pending == 0)
		end_wait(&wait->gathering);
}

/* Waits a moment for at most `most` to be under way. False once anything has failed. */
static bool await_chunks(Warmer *warmer, uint64_t most)
{
	ZF_LOCK_SCOPE(&warmer->lock);
	gint64 deadline = g_get_monotonic_time() + ZF_LONGEST_STEP;

	while (warmer->queued - warmer->done > (warmer->error ? 0 : most) &&
	       g_cond_wait_until(&warmer->changed, &warmer->lock, deadline) &&
	       g_get_monotonic_time() < deadline)
		continue;
	warmer->operation.progress.done = warmer->done;
	return !warmer->error;
}

static uint64_t growth_of(const Warmer *warmer, size_t counter)
{
	return warmer->path->services.stats->values[counter] - warmer->stats_before.values[counter];
}

static bool check_kept(Warmer *warmer, GError **error)
{
	uint64_t size = zf_tiers_size_needed(warmer->path->services.tiers, &warmer->used_before);
	g_autofree char *needed = zf_format_size(size);

	if (warmer->error) {
		g_propagate_error(error, g_steal_pointer(&warmer->error));
		return false;
	}
	if (growth_of(warmer, ZF_TIER_UNKEPT) > 0)
		return zf_fail(
		        error, FAILED, "%" PRIu64 " chunks were not kept: %s",
		        growth_of(warmer, ZF_TIER_UNKEPT),
		        growth_of(warmer, ZF_TIER_ERRORS) > 0
		                ? "a cache failed"
		                : "they are too large for --cache-size, or were written seconds ago, or the server gives no versions to check them by (see --immutable)");
	return size == 0 ||
	       zf_fail(error, FAILED,
	               "the selection does not fit; it needs a --cache-size of about %s", needed);
}

static void sum_up(Warmer *warmer)
{
	g_autofree char *added = zf_format_size(growth_of(warmer, ZF_TIER_WRITTEN_BYTES)),
	                *found = zf_format_size(growth_of(warmer, ZF_TIER_READ_BYTES));

	warmer->summary = g_strdup_printf("%" PRIu64 " chunks: %s added, %s there already\n",
	                                  warmer->chunk_count, added, found);
	warmer->operation.output = warmer->summary;
	warmer->operation.progress.size = strlen(warmer->summary);
}

/* After a failure, what is under way is still kept. That is all that resuming takes. */
static bool step(ZfOperation *operation, GError **error)
{
	Warmer *warmer = (Warmer *)operation;
	ZfProgress *progress = &operation->progress;

	if (warmer->summary) {
		progress->size = 0;
		progress->has_ended = true;
		return check_kept(warmer, error);
	}

	uint64_t end = MIN(warmer->queued + BATCH, progress->total);
	bool ok = await_chunks(warmer, warmer->queued == end || warmer->lacks_quota ? 0 : BATCH);

	if (warmer->queued == progress->done && (!ok || warmer->queued == end)) {
		sum_up(warmer);
	} else if (ok && warmer->queued - progress->done <= BATCH) {
		zf_loader_plug(warmer->path->loader);
		for (warmer->lacks_quota = false; warmer->queued < end && !warmer->lacks_quota;)
			queue_next(warmer);
		zf_loader_unplug(warmer->path->loader);
	}
	return true;
}

static void free_warmer(ZfOperation *operation)
{
	g_autofree Warmer *warmer = (Warmer *)operation;

	zf_loader_cancel(warmer->path->loader, &warmer->set);
	while (operation->progress.done < warmer->queued)
		await_chunks(warmer, 0);
	zf_chunk_set_clear(&warmer->chunks);
	g_free(warmer->tilings);
	g_ptr_array_unref(warmer->parts);
	zf_subset_free(warmer->subset);
	g_clear_error(&warmer->error);
	g_free(warmer->summary);
	g_cond_clear(&warmer->changed);
	g_mutex_clear(&warmer->lock);
}

static Warmer *new_warmer(const ZfQuestion *question, ZfSubset *subset)
{
	Warmer *warmer = g_new(Warmer, 1);
	const ZfReadPath *path = zf_engine_path(question->tree->engine);

	*warmer = (Warmer){ .operation = { .step = step, .free = free_warmer },
		            .path = path,
		            .subset = subset,
		            .parts = g_ptr_array_new_with_free_func((GDestroyNotify)zf_array_free),
		            .set.reader.user = question->user };
	for (size_t i = 0; i < G_N_ELEMENTS(warmer->stats_before.values); i++)
		warmer->stats_before.values[i] = path->services.stats->values[i];
	zf_tiers_tally(path->services.tiers, &warmer->used_before);
	g_mutex_init(&warmer->lock);
	g_cond_init(&warmer->changed);
	return warmer;
}

static void measure_part(Warmer *warmer, const ZfArray *part, ZfTiling *tiling)
{
	uint64_t chunks = zf_count_chunks(part, NULL), *total = &warmer->operation.progress.total;
	ZfCursor cursor;

	*tiling = zf_tiling_contiguous(part, &(ZfEncoding){ .from = part->type, .to = part->type },
	                               UINT64_MAX);
	tiling->takes_little_of_chunks = false; /* so that all is decoded, and thereby checked */
	warmer->chunk_count += chunks;
	if (!tiling->has_sections) {
		*total += chunks;
		return;
	}

	ZfRun run = all_of(tiling);

	for (zf_cursor_start(&cursor, &run); zf_cursor_next_chunk(&cursor);)
		*total += PIECE_WEIGHT;
}

ZfOperation *zf_warm_start(const ZfQuestion *question, GError **error)
{
	const ZfTree *tree = question->tree;
	const ZfValues *values = zf_engine_values(tree->engine, question->user);

	if (!tree->services.tiers)
		return zf_fail_null(
		        error, USAGE,
		        "this folder was not mounted with a --cache-dir or --cache-pool to fill; give one, and the store's address");

	ZfSubset *subset = zf_view_dir_subset(question->dir, 0, ZF_UNTRANSLATED, values, error);

	if (!subset)
		return NULL;

	g_autoptr(GPtrArray) arrays = zf_dataset_arrays(subset->dataset);

	ZF_EACH (ZfArray, array, arrays) {
		if (!zf_open_members(array, SIZE_MAX, error)) {
			zf_subset_free(subset);
			return NULL;
		}
	}

	Warmer *warmer = new_warmer(question, subset);

	ZF_EACH (ZfArray, array, arrays)
		if (zf_array_size(array) > 0)
			g_ptr_array_extend_and_steal(warmer->parts, zf_stored_parts(array));
	warmer->tilings = g_new(ZfTiling, warmer->parts->len);
	for (guint i = 0; i < warmer->parts->len; i++)
		measure_part(warmer, warmer->parts->pdata[i], &warmer->tilings[i]);
	if (warmer->parts->len > 0)
		enter_part(warmer);
	return &warmer->operation;
}
