/* One read, from its runs to its reply. */
#include "zarrfs/engine/core.h"

#include "zarrfs/base/util.h"
#include "zarrfs/engine/section.h"
#include "zarrfs/zarr/ramp.h"

#define WAITS_PER_ROUND 4096 /* a read of a million tiny chunks must not queue them all at once */
#define SPILL_ON_STACK (32 * ZF_KIB)

typedef struct {
	ZfEngine *engine;
	GArray *targets;
	char **gathered; /* for each target, where its elements go before they are encoded */
	ZfReader reader;
	ZfReadDone *done;
	void *context;

	size_t current; /* the target that `cursor` is in */
	ZfCursor cursor;
	bool is_in_target, has_waited, is_plugged;

	atomic_size_t pending; /* waits, and one more while a round is being issued */
	_Atomic(GError *) error;
} Job;

/* One box of a source chunk, and where it goes. */
typedef struct {
	ZfWaiter waiter;
	Job *job;
	const ZfArray *array;
	ZfCopy copy;
	char *to;
	const void *fill;      /* for an absent chunk */
	uint64_t offset, span; /* within the chunk */
} Piece;

/* Not before the first miss, so that a cached read leaves the loader alone. */
static ZfLoader *plugged_loader(Job *job)
{
	if (!job->is_plugged)
		zf_loader_plug(job->engine->loader);
	job->is_plugged = true;
	return job->engine->loader;
}

uint64_t zf_read_prefetch(void *context, const ZfArray *array, uint64_t chunk, ZfGoal goal)
{
	Job *job = context;

	return zf_loader_prefetch(plugged_loader(job), array, chunk, goal, job->reader.user);
}

static ZfTarget *target_at(const Job *job, size_t i)
{
	return &g_array_index(job->targets, ZfTarget, i);
}

static void fail(Job *job, GError *error)
{
	if (!atomic_compare_exchange_strong(&job->error, &(GError *){ NULL }, error))
		g_error_free(error);
}

static void describe_piece(Job *job, Piece *piece)
{
	const ZfCursor *cursor = &job->cursor;
	const ZfArray *array = cursor->array;
	ZfCopy *copy = &piece->copy;
	uint64_t in_tile = 0;

	piece->job = job;
	piece->array = array;
	piece->fill =
	        zf_absent_element(&target_at(job, job->current)->run.tiling->encoding, array->fill);
	piece->offset = 0;
	piece->span = copy->element_size = array->type.size;
	copy->rank = array->rank;
	zf_strides(array->rank, cursor->shape, array->type.size, copy->to_strides);
	zf_strides(array->rank, array->chunk, array->type.size, copy->from_strides);
	for (size_t d = 0; d < array->rank; d++) {
		uint64_t low = cursor->piece.low[d];

		copy->count[d] = cursor->piece.high[d] - low;
		in_tile += (low - cursor->tile.low[d]) * copy->to_strides[d];
		piece->offset += (low - cursor->index[d] * array->chunk[d]) * copy->from_strides[d];
		piece->span += (copy->count[d] - 1) * copy->from_strides[d];
	}
	piece->to = job->gathered[job->current] +
	            (in_tile - zf_run_first(&target_at(job, job->current)->run) * array->type.size);
}

static void copy_from_block(Piece *piece, ZfBlock *block)
{
	ZfCopy *copy = &piece->copy;
	uint64_t bytes;

	zf_product(copy->count, copy->rank, copy->element_size, &bytes);
	zf_cache_note_read(piece->job->engine->cache, block, bytes);
	if (block->bytes) {
		zf_copy(copy, piece->to,
		        (const char *)g_bytes_get_data(block->bytes, NULL) +
		                (piece->offset - block->offset));
	} else {
		memset(copy->from_strides, 0, sizeof copy->from_strides);
		zf_copy(copy, piece->to, piece->fill);
	}
}

static bool copy_from_spill(ZfEngine *engine, const Piece *piece, ZfBlockId id, GError **error)
{
	char small[SPILL_ON_STACK];

	if (piece->span > sizeof small && !zf_spill_has(engine->spill, id))
		return false;

	char *span = piece->span > sizeof small
	                     ? zf_buffer_new(engine->services.memory, piece->span, error)
	                     : small;
	bool found = span && zf_spill_read(engine->spill, id, piece->offset, piece->span, span);

	if (found)
		zf_copy(&piece->copy, piece->to, span);
	if (span != small)
		zf_buffer_free(span);
	return found;
}

static bool encode_target(const ZfTarget *target, char *gathered, GError **error)
{
	const ZfRun *run = &target->run;
	const ZfEncoding *encoding = &run->tiling->encoding;
	uint64_t count = zf_run_count(run), size = count * encoding->to.size;
	g_autofree char *whole = size == run->size ? NULL : g_malloc(size);

	if (!zf_encode(encoding, whole ? whole : target->out, gathered, count, error)) {
		g_autofree char *label = zf_array_label(run->tiling->array);

		g_prefix_error(error, "%s: ", label);
		return false;
	}
	if (whole)
		memcpy(target->out, whole + run->offset % encoding->to.size, run->size);
	return true;
}

static void finish(Job *job)
{
	g_autoptr(GError) error = job->error;

	for (size_t i = 0; i < job->targets->len; i++) {
		const ZfTarget *target = target_at(job, i);

		if (!error)
			encode_target(target, job->gathered[i], &error);
		if (job->gathered[i] != target->out)
			zf_buffer_free(job->gathered[i]);
	}
	job->done(error, job->context);
	g_array_unref(job->targets);
	g_free(job->gathered);
	g_free(job);
}

/* Elements are gathered straight into the reply, unless they change size or the run splits one. */
static bool enter_target(Job *job, GError **error)
{
	const ZfTarget *target = target_at(job, job->current);
	const ZfEncoding *encoding = &target->run.tiling->encoding;
	uint64_t size = zf_run_count(&target->run) * encoding->from.size;
	char *gathered = encoding->from.size == encoding->to.size && size == target->run.size
	                         ? target->out
	                         : zf_buffer_new(job->engine->services.memory, size, error);

	zf_cursor_start(&job->cursor, &target->run);
	if (gathered && zf_cursor_overhangs(&job->cursor))
		memset(gathered,
		       encoding->fill_is_new && encoding->from.kind == ZF_FLOAT ? 0xFF : 0,
		       size); /* all ones is a NaN */
	job->gathered[job->current] = gathered;
	job->is_in_target = true;
	job->has_waited = false;
	return gathered != NULL;
}

static void leave_target(Job *job)
{
	if (job->engine->prefetcher && job->reader.id != ZF_NO_READER &&
	    !job->cursor.array->ramp.is_computed)
		zf_prefetcher_observe(job->engine->prefetcher, &target_at(job, job->current)->run,
		                      job->reader.id, job->has_waited, job);
	job->is_in_target = false;
	job->current++;
}

static void proceed(Job *job);

static void deliver(ZfWaiter *waiter, ZfBlock *block, const GError *error)
{
	g_autofree Piece *piece = (Piece *)waiter;

	if (block) {
		zf_refetch_note_arrival(&piece->job->engine->refetch, block->id);
		copy_from_block(piece, block);
	} else {
		fail(piece->job, g_error_copy(error));
	}
	if (--piece->job->pending == 0)
		proceed(piece->job);
}

static bool wait_for(Job *job, const Piece *piece, GError **error)
{
	Piece *kept = g_memdup2(piece, sizeof *piece);
	bool is_thin = target_at(job, job->current)->run.tiling->is_thin;

	kept->waiter = (ZfWaiter){ .deliver = deliver,
		                   .user = job->reader.user,
		                   .goal = is_thin ? ZF_DECODE_ONCE : ZF_DECODE,
		                   .span = { piece->offset, piece->span } };
	job->pending++;

	/* Asked first, since the chunk may arrive at any moment after it is wanted. */
	bool is_repeat = zf_refetch_has_arrived(&job->engine->refetch, &job->cursor);
	ZfWant want = zf_loader_want(plugged_loader(job), piece->array, job->cursor.chunk,
	                             &kept->waiter, error);

	job->has_waited |= want == ZF_AWAITS_STORE;
	if (is_repeat && want == ZF_AWAITS_STORE)
		zf_refetch_warn(&job->engine->refetch, &job->cursor, job->engine->services.log);
	if (want != ZF_NO_WAIT)
		return true;
	job->pending--;
	g_free(kept);
	return false;
}

/* A chunk may move from the loader to the cache to the spill file while it is looked for. */
static void take_piece(Job *job, GError **error)
{
	ZfEngine *engine = job->engine;
	ZfBlockId id = { job->cursor.array, job->cursor.chunk };
	Piece piece;

	describe_piece(job, &piece);
	if (piece.array->ramp.is_computed) {
		zf_ramp_write(piece.array, &job->cursor.piece, piece.to);
		return;
	}
	while (!*error) {
		g_autoptr(ZfBlock) block = zf_cache_lookup(engine->cache, id, job->reader.id);

		if (!block && target_at(job, job->current)->run.tiling->is_thin)
			block = zf_section_lookup(engine->cache, engine->services.memory, id,
			                          (ZfSpan){ piece.offset, piece.span },
			                          job->reader.id);
		if (block) {
			zf_stats_add(engine->services.stats, ZF_CACHE_HITS, 1);
			copy_from_block(&piece, block);
			return;
		}
		if (copy_from_spill(engine, &piece, id, error) || *error ||
		    wait_for(job, &piece, error))
			return;
	}
}

static bool has_more(const Job *job)
{
	return job->current < job->targets->len && !job->error;
}

static void issue_round(Job *job)
{
	GError *error = NULL;

	while (has_more(job) && !error && job->pending <= WAITS_PER_ROUND) {
		if (!job->is_in_target)
			enter_target(job, &error);
		else if (zf_cursor_next(&job->cursor))
			take_piece(job, &error);
		else
			leave_target(job);
	}
	if (error)
		fail(job, error);
	if (job->is_plugged)
		zf_loader_unplug(job->engine->loader);
	job->is_plugged = false;
}

/* Runs on whichever thread finds that the job has nothing left to wait for. */
static void proceed(Job *job)
{
	while (has_more(job)) {
		job->pending = 1;
		issue_round(job);
		if (--job->pending > 0)
			return;
	}
	finish(job);
}

void zf_engine_read(ZfEngine *engine, GArray *targets, ZfReader reader, ZfReadDone *done,
                    void *context)
{
	Job *job = g_new(Job, 1);

	*job = (Job){ engine, targets, g_new0(char *, targets->len), reader, done, context };
	proceed(job);
}
