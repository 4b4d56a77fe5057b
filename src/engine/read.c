#include "zarrfs/engine/read.h"

#include "zarrfs/base/util.h"
#include "zarrfs/engine/piece.h"
#include "zarrfs/engine/refetch_warning.h"
#include "zarrfs/engine/section.h"

#define WAIT_COST (2 * ZF_KIB) /* in memory: a wait and its load */
#define LEAST_WAITS 16         /* that a read has room for at first; it doubles that as it can */
#define MOST_WAITS 4096        /* a read of a million tiny chunks must not queue them all at once */

struct ZfRead {
	ZfReservation reservation; /* first, for its task */
	ZfReadPath *path;
	ZfReadSpec spec;
	ZfWaitSet set;

	char *out;
	GArray *outputs;
	ZfGathered *gathered; /* for each output */
	uint64_t held;        /* bytes of all those */
	size_t current;       /* the output that `cursor` is in */
	ZfCursor cursor;
	ZfWaited waited; /* in that output */
	bool is_in_target, is_plugged;

	size_t most_waits;  /* that it has reserved for */
	ZfShare awaited;    /* if `needs_turn` */
	bool needs_turn;    /* for memory, and so has to start again */
	bool may_wait_long; /* its reservation is one for the store */

	atomic_size_t pending; /* waits, and one more while a round is being issued */
	_Atomic(GError *) error;
};

typedef struct {
	ZfWaiter waiter; /* first, for its callback */
	ZfRead *read;
	ZfPiece piece;
} Wait;

/* Not before the first miss, so that a cached read leaves the loader alone. */
static ZfLoader *plugged_loader(ZfRead *read)
{
	if (!read->is_plugged)
		zf_loader_plug(read->path->loader);
	read->is_plugged = true;
	return read->path->loader;
}

bool zf_read_may_prefetch(const ZfReadPath *path, uid_t user, const ZfArray *array, uint64_t chunk)
{
	ZfQuota *quota = zf_users_quota(path->services.users, user);

	return !quota || !zf_loader_lacks(path->loader, array, chunk) ||
	       zf_quota_expect(quota, zf_likely_stored_size(array), g_get_monotonic_time());
}

uint64_t zf_read_prefetch(void *context, const ZfTiling *tiling, const ZfArray *source,
                          uint64_t chunk, ZfGoal goal)
{
	ZfRead *read = context;
	ZfLoader *loader = plugged_loader(read);

	if (!zf_read_may_prefetch(read->path, read->spec.reader.user, source, chunk))
		return 0;
	return zf_loader_prefetch(loader, &(ZfPrediction){ .array = source,
	                                                   .chunk = chunk,
	                                                   .goal = goal,
	                                                   .is_revisited = tiling->shares_chunks,
	                                                   .reader = read->spec.reader });
}

static ZfRunOutput *target_at(const ZfRead *read, size_t i)
{
	return &g_array_index(read->outputs, ZfRunOutput, i);
}

static void fail(ZfRead *read, GError *error)
{
	if (!atomic_compare_exchange_strong(&read->error, &(GError *){ NULL }, error))
		g_error_free(error);
}

static bool encode_target(const ZfRunOutput *output, char *gathered, GError **error)
{
	const ZfRun *run = &output->run;
	const ZfEncoding *encoding = &run->tiling->encoding;
	uint64_t count = zf_run_count(run), size = count * encoding->to.size;
	g_autofree char *whole = size == run->size ? NULL : g_malloc(size);

	if (!zf_encode(encoding, whole ? whole : output->out, gathered, count, error)) {
		g_autofree char *label = zf_array_label(run->tiling->array);

		g_prefix_error(error, "%s: ", label);
		return false;
	}
	if (whole)
		memcpy(output->out, whole + run->offset % encoding->to.size, run->size);
	return true;
}

static void drop_buffers(ZfRead *read)
{
	for (size_t i = 0; i < read->outputs->len; i++)
		if (read->gathered[i].elements != target_at(read, i)->out)
			zf_buffer_free(read->gathered[i].elements);
	if (!read->spec.out)
		zf_buffer_free(read->out);
	g_array_unref(read->outputs);
	g_free(read->gathered);
}

static void finish(ZfRead *read)
{
	g_autoptr(GError) error = read->error;

	for (size_t i = 0; i < read->outputs->len && !error; i++)
		if (read->gathered[i].needs_encoding)
			encode_target(target_at(read, i), read->gathered[i].elements, &error);
	read->spec.done(read->spec.context, read->out, error);
	drop_buffers(read);
	if (read->most_waits > 0)
		zf_admission_release(&read->path->admission, &read->reservation);
	zf_read_unref(read);
}

/* Elements are gathered straight into the reply, unless they change size or the run splits one. */
static void enter_target(ZfRead *read, GError **error)
{
	const ZfRunOutput *output = target_at(read, read->current);
	const ZfEncoding *encoding = &output->run.tiling->encoding;
	uint64_t size = zf_run_count(&output->run) * encoding->from.size;
	bool is_in_place = encoding->from.size == encoding->to.size && size == output->run.size;
	char *gathered =
	        is_in_place ? output->out : zf_buffer_new(read->path->services.memory, size, error);
	bool pads_with_nan = encoding->fill_is_new && encoding->from.kind == ZF_FLOAT;

	zf_cursor_start(&read->cursor, &output->run);

	bool overhangs = zf_cursor_overhangs(&read->cursor);

	if (gathered && overhangs)
		memset(gathered, pads_with_nan ? 0xFF : 0, size);
	read->gathered[read->current] = (ZfGathered){
		.elements = gathered,
		.needs_encoding = !is_in_place || overhangs,
	};
	read->held += is_in_place ? 0 : size;
	read->is_in_target = true;
	read->waited = (ZfWaited){ 0 };
}

static void leave_target(ZfRead *read)
{
	if (read->path->prefetcher && read->spec.reader.id != ZF_NO_READER &&
	    zf_array_reads_chunks(read->cursor.array))
		zf_prefetcher_observe(read->path->prefetcher, &target_at(read, read->current)->run,
		                      read->spec.reader.id, read->waited, read);
	read->is_in_target = false;
	read->current++;
}

static bool copy_at_hand(ZfRead *read, const ZfPiece *piece, ZfBlockId id, GError **error)
{
	ZfReadPath *path = read->path;
	uint64_t reader = read->spec.reader.id;
	g_autoptr(ZfBlock) block = zf_cache_lookup(path->cache, id, reader);

	if (!block && piece->tiling->takes_little_of_chunks)
		block = zf_section_lookup(path->cache, path->services.memory, piece->source, id,
		                          piece->span, reader);
	if (!block)
		return zf_piece_copy_from_spill(piece, id, path->spill, path->services.memory,
		                                error);
	zf_stats_add(path->services.stats, ZF_CACHE_HITS, 1);
	zf_piece_copy(piece, block, path->cache, error);
	return true;
}

/* Copies the piece, or fails, or waits. A chunk may move on while it is looked for. */
static ZfWant pursue(Wait *wait, ZfLoader *loader, GError **error)
{
	const ZfPiece *piece = &wait->piece;
	const ZfArray *array = piece->source;
	ZfBlockId id = zf_chunk_id(array, piece->chunk);
	ZfWant want;

	do
		want = zf_loader_want(loader, array, piece->chunk, &wait->waiter, error);
	while (want == ZF_NO_WAIT && !*error && !copy_at_hand(wait->read, piece, id, error) &&
	       !*error);
	return want;
}

static void proceed(ZfRead *read);

static void deliver(ZfWaiter *waiter, ZfBlock *block, const GError *error)
{
	Wait *wait = (Wait *)waiter;
	ZfRead *read = wait->read;
	GError *cause = error ? g_error_copy(error) : NULL;

	if (block)
		zf_piece_copy(&wait->piece, block, read->path->cache, &cause);
	else if (!error && pursue(wait, read->path->loader, &cause) != ZF_NO_WAIT)
		return;
	if (cause)
		fail(read, cause);
	g_free(wait);
	if (--read->pending == 0)
		proceed(read);
}

static uint64_t memory_for(const ZfRead *read, size_t waits)
{
	return read->held + waits * WAIT_COST;
}

/* A chunk that is here as stored is only decoded, which no outage can hold up. */
static bool reserve_to_wait(ZfRead *read, ZfBlockId id)
{
	ZfReadPath *path = read->path;
	ZfBlockId stored = zf_block_id_in_form(id, ZF_STORED);
	bool is_long = read->may_wait_long ||
	               !(zf_cache_has(path->cache, stored) || zf_spill_has(path->spill, stored));
	size_t waits = MAX(read->most_waits, LEAST_WAITS);

	if (read->most_waits > 0 && is_long == read->may_wait_long)
		return true;
	read->awaited = is_long ? ZF_READS_FROM_STORE : ZF_READS_FROM_CACHE;
	read->needs_turn = !zf_admission_reserve(&path->admission, &read->reservation,
	                                         read->awaited, memory_for(read, waits));
	read->most_waits = waits;
	read->may_wait_long = is_long;
	return !read->needs_turn;
}

static void wait_for(ZfRead *read, const ZfPiece *piece, GError **error)
{
	Wait *wait = g_new(Wait, 1);

	*wait = (Wait){ .waiter = { .deliver = deliver,
		                    .set = &read->set,
		                    .goal = piece->tiling->takes_little_of_chunks ? ZF_DECODE_ONCE
		                                                                  : ZF_DECODE,
		                    .span = piece->span,
		                    .is_revisited = piece->tiling->shares_chunks },
		        .read = read,
		        .piece = *piece };
	read->pending++;

	ZfWant want = pursue(wait, plugged_loader(read), error);

	read->waited.for_store |= want >= ZF_AWAITS_STORE;
	read->waited.downloads += want == ZF_STARTS_DOWNLOAD;
	if (want == ZF_AWAITS_STORE_AGAIN)
		zf_warn_of_refetch(&read->cursor, zf_spill_capacity(read->path->spill),
		                   &read->path->has_warned_of_refetch, read->path->services.log);
	if (want == ZF_NO_WAIT) {
		read->pending--;
		g_free(wait);
	}
}

static bool check_quota(const ZfRead *read, const ZfPiece *piece, GError **error)
{
	ZfQuota *quota = zf_users_quota(read->path->services.users, read->spec.reader.user);

	return !quota || !zf_loader_lacks(read->path->loader, piece->source, piece->chunk) ||
	       zf_quota_check(quota, g_get_monotonic_time(), error);
}

static void take_piece(ZfRead *read, GError **error)
{
	ZfPiece piece;

	zf_piece_describe(&piece, &read->cursor, &target_at(read, read->current)->run,
	                  &read->gathered[read->current]);
	if (!piece.source) {
		zf_piece_write(&piece, &read->cursor);
		return;
	}

	ZfBlockId id = zf_chunk_id(piece.source, piece.chunk);

	if (!copy_at_hand(read, &piece, id, error) && !*error && check_quota(read, &piece, error) &&
	    reserve_to_wait(read, id))
		wait_for(read, &piece, error);
}

static bool has_more(const ZfRead *read)
{
	return read->current < read->outputs->len && !read->error && !read->needs_turn;
}

static bool has_room_for_a_wait(ZfRead *read)
{
	if (read->most_waits == 0 || read->pending <= read->most_waits)
		return true;
	if (read->most_waits == MOST_WAITS ||
	    !zf_admission_reserve(&read->path->admission, &read->reservation, read->awaited,
	                          memory_for(read, 2 * read->most_waits)))
		return false;
	read->most_waits *= 2;
	return true;
}

static void issue_round(ZfRead *read)
{
	GError *error = NULL;

	while (has_more(read) && !error && has_room_for_a_wait(read)) {
		if (!read->is_in_target)
			enter_target(read, &error);
		else if (zf_cursor_next(&read->cursor))
			take_piece(read, &error);
		else
			leave_target(read);
	}
	if (error)
		fail(read, error);
	if (read->is_plugged)
		zf_loader_unplug(read->path->loader);
	read->is_plugged = false;
}

/* Runs on whichever thread finds that the read has nothing left to wait for. */
static void proceed(ZfRead *read)
{
	while (has_more(read)) {
		read->pending = 1;
		issue_round(read);
		if (--read->pending > 0)
			return;
	}
	if (!read->needs_turn || read->error) {
		finish(read);
		return;
	}
	drop_buffers(read);
	zf_admission_queue(&read->path->admission, &read->reservation, read->awaited,
	                   memory_for(read, read->most_waits));
}

static void begin(ZfTask *task)
{
	ZfRead *read = (ZfRead *)task;
	const ZfReadSpec *spec = &read->spec;
	GError *error = NULL;

	read->out = spec->out ? spec->out
	                      : zf_buffer_new(read->path->services.memory, spec->size, &error);
	read->held = spec->out ? 0 : spec->size;
	read->outputs = g_array_new(false, false, sizeof(ZfRunOutput));
	if (read->out)
		spec->plan(spec->context, read->out, read->outputs);
	read->gathered = g_new0(ZfGathered, read->outputs->len);
	read->current = 0;
	read->is_in_target = read->needs_turn = false;
	read->error = error;
	proceed(read);
}

ZfRead *zf_read_start(ZfReadPath *path, const ZfReadSpec *spec)
{
	ZfRead *read = g_atomic_rc_box_new0(ZfRead);

	read->reservation.restart.run = begin;
	read->path = path;
	read->spec = *spec;
	read->set.reader = spec->reader;
	read->set.since = g_get_monotonic_time();
	begin(&zf_read_ref(read)->reservation.restart);
	return read;
}

ZfRead *zf_read_ref(ZfRead *read)
{
	return g_atomic_rc_box_acquire(read);
}

void zf_read_unref(ZfRead *read)
{
	g_atomic_rc_box_release_full(read, NULL);
}

void zf_read_cancel(ZfRead *read)
{
	ZfReadPath *path = read->path;

	if (path->prefetcher)
		zf_credits_note_cancelled(zf_prefetcher_credits(path->prefetcher),
		                          read->spec.reader.id);
	zf_loader_cancel(path->loader, &read->set);
	zf_admission_cancel(&path->admission, &read->reservation);
}
