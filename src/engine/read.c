#include "zarrfs/engine/read.h"

#include "zarrfs/base/util.h"
#include "zarrfs/engine/gather.h"
#include "zarrfs/engine/opening.h"
#include "zarrfs/engine/prefetch/prediction.h"
#include "zarrfs/engine/refetch_warning.h"

#define WAIT_COST (2 * ZF_KIB) /* in memory: a wait and its load */
#define LEAST_WAITS 16         /* that a read has room for at first; it doubles that as it can */
#define MOST_WAITS 4096        /* a read of a million tiny chunks must not queue them all at once */

struct ZfRead {
	ZfReservation reservation; /* first, for its task */
	ZfReadPath *path;
	ZfReadSpec spec;
	ZfWaitSet set;
	ZfGathering gathering;

	char *out;
	GArray *outputs;
	ZfGathered *gathered; /* for each output */
	uint64_t held;        /* bytes of all those */
	size_t current;       /* the output that `cursor` is in */
	ZfCursor cursor;
	uint64_t downloaded; /* for that output */
	bool is_in_output, is_plugged;

	size_t most_waits;  /* that it has reserved for */
	ZfShare awaited;    /* if `needs_turn` */
	bool needs_turn;    /* for memory, and so has to start again */
	bool may_wait_long; /* its reservation is one for the store */
	ZfOpening opening;  /* of the members that it needs */
};

/* Not before the first miss, so that a cached read leaves the loader alone. */
static void plug_loader(ZfRead *read)
{
	if (!read->is_plugged)
		zf_loader_plug(read->path->loader);
	read->is_plugged = true;
}

void zf_read_prefetch(void *context, const ZfCursor *cursor, ZfQueuing *queuing)
{
	ZfRead *read = context;

	plug_loader(read);
	zf_predict(read->path, &read->spec.reader, cursor, queuing);
}

static ZfRunOutput *output_at(const ZfRead *read, size_t i)
{
	return &g_array_index(read->outputs, ZfRunOutput, i);
}

static bool encode_output(const ZfRunOutput *output, char *gathered, GError **error)
{
	const ZfRun *run = &output->run;
	const ZfEncoding *encoding = &run->tiling->encoding;
	uint64_t count = zf_run_count(run), size = count * encoding->to.size;
	g_autofree char *whole = size == run->size ? NULL : g_malloc(size);

	if (run->tiling->array->stencil)
		zf_run_blank(run, gathered);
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
		if (read->gathered[i].elements != output_at(read, i)->out)
			zf_buffer_free(read->gathered[i].elements);
	if (!read->spec.out)
		zf_buffer_free(read->out);
	g_array_unref(read->outputs);
	g_free(read->gathered);
}

static void finish(ZfRead *read)
{
	g_autoptr(GError) error = read->gathering.error;

	for (size_t i = 0; i < read->outputs->len && !error; i++)
		if (read->gathered[i].needs_encoding)
			encode_output(output_at(read, i), read->gathered[i].elements, &error);
	read->spec.done(read->spec.context, read->out, error);
	drop_buffers(read);
	if (read->most_waits > 0)
		zf_admission_release(&read->path->admission, &read->reservation);
	zf_read_unref(read);
}

/* Elements are gathered straight into the reply, unless they change size or the run splits one. */
static void enter_output(ZfRead *read, GError **error)
{
	const ZfRunOutput *output = output_at(read, read->current);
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
		.needs_encoding = !is_in_place || overhangs || output->run.tiling->array->stencil,
	};
	read->held += is_in_place ? 0 : size;
	read->is_in_output = true;
	read->downloaded = 0;
}

static void leave_output(ZfRead *read)
{
	const ZfRunOutput *output = output_at(read, read->current);
	const ZfReadSpec *spec = &read->spec;
	ZfObservation seen = { .run = &output->run,
		               .reader = spec->reader.id,
		               .downloaded = read->downloaded };

	if (read->path->prefetcher && seen.reader != ZF_NO_READER &&
	    zf_array_reads_chunks(read->cursor.array))
		zf_prefetcher_observe(read->path->prefetcher, &seen, read);
	read->is_in_output = false;
	read->current++;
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

static void take_need(void *context, const ZfPiece *piece, const ZfNeed *need)
{
	ZfRead *read = context;
	ZfGathering *gathering = &read->gathering;

	if (gathering->error || read->needs_turn ||
	    (need->table && zf_gather_from_section(gathering, piece, need)) ||
	    !zf_gathering_may_load(gathering, need) || !reserve_to_wait(read, need->id))
		return;
	plug_loader(read);

	ZfWant want = zf_gather_later(gathering, piece, need);

	read->downloaded += want == ZF_STARTS_DOWNLOAD ? need->stored_size : 0;
	if (want == ZF_AWAITS_STORE_AGAIN && need->id.section != ZF_TABLE)
		zf_warn_of_refetch(&read->cursor, zf_spill_capacity(read->path->spill),
		                   &read->path->has_warned_of_refetch, read->path->services.log);
}

static void write_piece(ZfRead *read, const ZfPiece *piece)
{
	GError *error = NULL;

	zf_piece_write(piece, &read->cursor, &error);
	zf_gathering_fail(&read->gathering, error);
}

static void take_piece(ZfRead *read)
{
	ZfPiece piece;

	zf_piece_describe(&piece, &read->cursor, &output_at(read, read->current)->run,
	                  &read->gathered[read->current]);
	piece.takes_all |= read->spec.reader.id == ZF_NO_READER;
	if (!piece.source)
		write_piece(read, &piece);
	else if (!zf_gather_from_chunk(&read->gathering, &piece))
		zf_visit_needs(read->path, &read->cursor, &piece, take_need, read);
}

static bool has_more(const ZfRead *read)
{
	return read->current < read->outputs->len && !read->gathering.error && !read->needs_turn;
}

static bool has_room_for_a_wait(ZfRead *read)
{
	if (read->most_waits == 0 || read->gathering.pending <= read->most_waits)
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
		if (!read->is_in_output)
			enter_output(read, &error);
		else if (zf_cursor_next(&read->cursor))
			take_piece(read);
		else
			leave_output(read);
	}
	zf_gathering_fail(&read->gathering, error);
	if (read->is_plugged)
		zf_loader_unplug(read->path->loader);
	read->is_plugged = false;
}

/* Runs on whichever thread finds that the read has nothing left to wait for. */
static void proceed(ZfRead *read)
{
	while (has_more(read)) {
		read->gathering.pending = 1;
		issue_round(read);
		if (--read->gathering.pending > 0)
			return;
	}
	if (!read->needs_turn || read->gathering.error) {
		finish(read);
		return;
	}
	drop_buffers(read);
	zf_admission_queue(&read->path->admission, &read->reservation, read->awaited,
	                   memory_for(read, read->most_waits));
}

static void end_waits(ZfGathering *gathering)
{
	proceed((ZfRead *)((char *)gathering - offsetof(ZfRead, gathering)));
}

static void begin(ZfTask *task);

static void begin_again(void *read)
{
	begin(read);
}

/* Opening takes reads of its own, so this one holds nothing meanwhile. False if all are open. */
static bool open_members(ZfRead *read)
{
	g_autoptr(GPtrArray) members = zf_list_unopened(read->outputs);
	ZfQuota *quota = zf_users_quota(read->path->services.users, read->spec.reader.user);
	GError *error = NULL;

	if (!members || (quota && !zf_quota_check(quota, g_get_monotonic_time(), &error))) {
		zf_gathering_fail(&read->gathering, error);
		return false;
	}
	drop_buffers(read);
	zf_opening_start(&read->opening, members, begin_again, read);
	return true;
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
	read->is_in_output = read->needs_turn = false;
	read->gathering.error = error ?: zf_opening_take_error(&read->opening);
	if (read->gathering.error || !open_members(read))
		proceed(read);
}

ZfRead *zf_read_start(ZfReadPath *path, const ZfReadSpec *spec)
{
	ZfRead *read = g_atomic_rc_box_new0(ZfRead);

	read->reservation.restart.run = begin;
	read->path = path;
	read->spec = *spec;
	read->gathering.path = path;
	read->gathering.proceed = end_waits;
	read->gathering.set = &read->set;
	read->set.reader = spec->reader;
	read->set.since = g_get_monotonic_time();
	begin(&zf_read_ref(read)->reservation.restart);
	return read;
}

ZfRead *zf_read_ref(ZfRead *read)
{
	return g_atomic_rc_box_acquire(read);
}

static void clear_read(void *read)
{
	zf_opening_clear(&((ZfRead *)read)->opening);
}

void zf_read_unref(ZfRead *read)
{
	g_atomic_rc_box_release_full(read, clear_read);
}

void zf_read_cancel(ZfRead *read)
{
	ZfReadPath *path = read->path;

	if (path->prefetcher)
		zf_credits_note_cancelled(zf_prefetcher_credits(path->prefetcher),
		                          read->spec.reader.id);
	zf_loader_cancel(path->loader, &read->set);
	zf_admission_cancel(&path->admission, &read->reservation);
	zf_opening_cancel(&read->opening);
}
