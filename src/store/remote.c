#include "zarrfs/store/remote.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/store/download.h"
#include "zarrfs/store/gauge.h"

#define FIRST_PATIENCE (5 * G_TIME_SPAN_SECOND) /* without a byte; doubles after each stall */
#define FIRST_BACKOFF (50 * G_TIME_SPAN_MILLISECOND)
#define LAST_BACKOFF (3 * G_TIME_SPAN_SECOND)
#define TICK (20 * G_TIME_SPAN_MILLISECOND)
#define TRIES_FOR_A_STRANGER 3 /* a host that has never answered is most likely mistyped */

typedef struct {
	ZfStore store;
	const ZfServiceKind *kind;
	void *service;
	ZfTransport *transport;
	GThread *thread;
	GAsyncQueue *inbox; /* of ZfDownload */
	atomic_bool stopping;

	/* The thread's own. */
	GQueue waiting[2], resting; /* of tasks; the first by urgency */
	GQueue running,
	        beaten; /* of attempts; the second have lost a race, and are to be cancelled */
	ZfGauge gauge;
	gint64 next_tick;
	bool has_answered;
} Remote;

/* A piece, and the effort to get it. */
typedef struct {
	Remote *remote;
	ZfPiece piece;
	GList link;
	unsigned failures;
	uint64_t most_received;
	gint64 patience;
	gint64 last_progress; /* moved forward by the time spent in a queue */
	gint64 resume_at, queued_at;
} Task;

/* One request for a task. A late one gets a rival, and the first of them to be heard from wins. */
typedef struct Attempt {
	Task *task; /* NULL once beaten */
	struct Attempt *rival;
	GList link;
	GQueue *queue;
	ZfExchange *exchange;
	ZfBodyCursor cursor;
	gint64 last_heard, body_started;
	uint64_t body_bytes;
} Attempt;

bool zf_status_may_pass(long status)
{
	return status == 408 || status == 429 || (status >= 500 && status != 501 && status != 505);
}

static GQueue *queue_for(Task *task)
{
	return &task->remote->waiting[task->piece.download->fetch.urgent];
}

/* The later pieces of a download go first, since it already holds its memory. */
static void queue_pieces(Remote *remote, ZfDownload *download)
{
	bool under_way = download->open_pieces > 0;
	ZfPiece piece;

	while (zf_download_next_piece(download, &piece)) {
		Task *task = g_new(Task, 1);

		*task = (Task){ remote, piece, .link.data = task, .patience = FIRST_PATIENCE };
		(under_way ? g_queue_push_head_link : g_queue_push_tail_link)(queue_for(task),
		                                                              &task->link);
	}
}

static void finish(Task *task, GError *error)
{
	if (error)
		zf_download_fail(task->piece.download, error);
	zf_piece_close(&task->piece);
	g_free(task);
}

static gint64 deadline_of(const Task *task)
{
	return task->last_progress + (gint64)task->remote->store.options->timeout;
}

static void retry_or_fail(Task *task, GError *cause, bool unreachable)
{
	Remote *remote = task->remote;
	gint64 now = g_get_monotonic_time();
	gint64 longest = MIN(FIRST_BACKOFF << MIN(task->failures, 16), LAST_BACKOFF);

	task->failures++;
	if (now >= deadline_of(task)) {
		g_prefix_error(&cause, "no progress in %g s (--timeout) and %u attempts: ",
		               (double)remote->store.options->timeout / G_TIME_SPAN_SECOND,
		               task->failures);
		finish(task, cause);
	} else if (unreachable && !remote->has_answered && task->failures >= TRIES_FOR_A_STRANGER) {
		g_prefix_error(&cause, "cannot reach the server; check the address: ");
		finish(task, cause);
	} else {
		g_error_free(cause);
		zf_stats_add(remote->store.stats, ZF_RETRIES, 1);
		task->resume_at = now + g_random_int_range((int)longest / 2, (int)longest);
		task->resume_at = MIN(task->resume_at, deadline_of(task));
		g_queue_push_tail_link(&remote->resting, &task->link);
	}
}

static void free_attempt(Attempt *attempt)
{
	if (attempt->rival)
		attempt->rival->rival = NULL;
	g_queue_unlink(attempt->queue, &attempt->link);
	g_free(attempt);
}

static void cancel(Attempt *attempt)
{
	zf_exchange_cancel(attempt->exchange);
	free_attempt(attempt);
}

/* An exchange cannot be cancelled from inside another's callback, so the loser is set aside. */
static void hear(Attempt *attempt)
{
	Attempt *loser = g_steal_pointer(&attempt->rival);

	attempt->last_heard = g_get_monotonic_time();
	if (!loser)
		return;
	g_queue_unlink(loser->queue, &loser->link);
	loser->queue = &attempt->task->remote->beaten;
	g_queue_push_tail_link(loser->queue, &loser->link);
	loser->task = NULL;
	loser->rival = NULL;
}

static bool on_head(void *context, const ZfResponse *response)
{
	Attempt *attempt = context;
	Task *task = attempt->task;
	gint64 started = attempt->last_heard;

	if (!task)
		return false;
	hear(attempt);

	bool wanted = zf_piece_take_head(&task->piece, response, &attempt->cursor);

	attempt->body_started = attempt->last_heard;
	zf_gauge_note_head(&task->remote->gauge, attempt->last_heard - started, task->piece.length);
	queue_pieces(task->remote, task->piece.download);
	return wanted;
}

static bool on_body(void *context, const char *data, size_t size)
{
	Attempt *attempt = context;
	Task *task = attempt->task;

	if (!task)
		return false;
	hear(attempt);

	bool wanted = zf_piece_take_body(&task->piece, &attempt->cursor, data, size);

	attempt->body_bytes += size;
	zf_gauge_note_bytes(&task->remote->gauge, size);
	zf_stats_add(task->remote->store.stats, ZF_DOWNLOADED_BYTES, size);
	if (task->piece.received > task->most_received) {
		task->most_received = task->piece.received;
		task->last_progress = attempt->last_heard;
		task->failures = 0;
	}
	return wanted;
}

/* Returns true, with the cause, if the request should be made again. */
static bool take_refusal(Task *task, const ZfResponse *response, GError **error)
{
	Remote *remote = task->remote;

	if (response->status == 412)
		return zf_fail_changed(error);
	if (response->status == 416) {
		zf_piece_take_unsatisfiable(&task->piece);
		return false;
	}

	ZfVerdict verdict = remote->kind->judge(remote->service, response, error);

	if (verdict == ZF_VERDICT_ABSENT)
		zf_piece_take_absent(&task->piece);
	return verdict == ZF_VERDICT_RETRY;
}

static void on_end(void *context, ZfExchangeEnd end, const ZfResponse *response, const char *cause)
{
	Attempt *attempt = context;
	Task *task = attempt->task;
	GError *error = NULL;
	bool again = end != ZF_EXCHANGE_REFUSED;

	if (!task ||
	    (attempt->rival && (end != ZF_EXCHANGE_DONE || zf_status_may_pass(response->status)))) {
		free_attempt(attempt);
		return;
	}
	hear(attempt);
	task->remote->has_answered |= response->status != 0;
	if (end != ZF_EXCHANGE_DONE)
		zf_set_error(&error, FAILED, "%s", cause);
	else if (response->status / 100 != 2)
		again = take_refusal(task, response, &error);
	else if ((again = !zf_piece_take_end(&task->piece, &attempt->cursor)))
		zf_set_error(&error, FAILED, "the server sent too few bytes");
	zf_gauge_note_body(&task->remote->gauge, attempt->body_bytes,
	                   attempt->last_heard - attempt->body_started);
	free_attempt(attempt);

	if (again)
		retry_or_fail(task, error, end == ZF_EXCHANGE_UNREACHABLE);
	else
		finish(task, error);
}

static void start(Task *task, Attempt *rival)
{
	static const ZfExchangeHandlers handlers = { on_head, on_body, on_end };
	Remote *remote = task->remote;
	g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
	ZfRequest request = { .headers = headers };
	Attempt *attempt = g_new(Attempt, 1);

	*attempt = (Attempt){ task,
		              rival,
		              { .data = attempt },
		              &remote->running,
		              .last_heard = g_get_monotonic_time() };
	if (rival)
		rival->rival = attempt;
	else
		task->last_progress += attempt->last_heard - task->queued_at;
	zf_piece_add_headers(&task->piece, headers);
	remote->kind->prepare(remote->service, &task->piece.download->fetch, &request);
	attempt->exchange = zf_exchange_start(remote->transport, &request, &handlers, attempt);
	g_queue_push_tail_link(&remote->running, &attempt->link);
	zf_gauge_note_request(&remote->gauge);
	zf_stats_add(remote->store.stats, ZF_REQUESTS, 1);
	zf_stats_add(remote->store.stats, ZF_HEDGES, rival != NULL);
	g_free(request.url);
}

static Task *pop(GQueue *queue)
{
	GList *link = g_queue_pop_head_link(queue);

	return link ? link->data : NULL;
}

/* A resting task keeps its place, so that a struggling server is not pressed harder. */
static bool has_room(const Remote *remote)
{
	return remote->running.length + remote->resting.length < remote->store.options->connections;
}

static bool is_complete(const ZfPiece *piece)
{
	return zf_download_is_settled(piece->download) ||
	       (!piece->opening && piece->received == piece->length);
}

static void start_waiting(Remote *remote)
{
	Task *task;

	while (has_room(remote) &&
	       ((task = pop(&remote->waiting[true])) || (task = pop(&remote->waiting[false])))) {
		if (is_complete(&task->piece))
			finish(task, NULL);
		else
			start(task, NULL);
	}
}

static void abandon(Attempt *attempt, gint64 silence)
{
	Task *task = attempt->task;
	bool was_alone = !attempt->rival;

	cancel(attempt);
	task->patience = MIN(2 * task->patience, G_TIME_SPAN_HOUR);
	if (was_alone)
		retry_or_fail(task,
		              g_error_new(ZF_ERROR, ZF_ERROR_FAILED,
		                          "the server was silent for %.0f s",
		                          (double)silence / G_TIME_SPAN_SECOND),
		              true);
}

static unsigned count_late(const Remote *remote, gint64 now)
{
	unsigned late = 0;

	for (const GList *link = remote->running.head; link; link = link->next) {
		const Attempt *attempt = link->data;

		late += !attempt->rival &&
		        now - attempt->last_heard >= zf_gauge_lateness(&remote->gauge);
	}
	return late;
}

static void chase_the_silent(Remote *remote, gint64 now)
{
	unsigned late = count_late(remote, now);

	for (GList *link = remote->running.head, *next; link; link = next) {
		Attempt *attempt = link->data;
		Task *task = attempt->task;
		gint64 silence = now - attempt->last_heard;

		next = link->next;
		if (silence >= task->patience ||
		    (now >= deadline_of(task) && silence >= G_TIME_SPAN_SECOND)) {
			abandon(attempt, silence);
		} else if (!attempt->rival && has_room(remote) && now < deadline_of(task) &&
		           !is_complete(&task->piece) &&
		           zf_gauge_allow_duplicate(&remote->gauge, silence, late)) {
			start(task, attempt);
			late -= late > 0;
		}
	}
}

static void wake_rested(Remote *remote, gint64 now)
{
	for (GList *link = remote->resting.head, *next; link; link = next) {
		Task *task = link->data;

		next = link->next;
		if (task->resume_at <= now) {
			g_queue_unlink(&remote->resting, link);
			task->queued_at = now;
			g_queue_push_head_link(queue_for(task), link);
		}
	}
}

static void accept_inbox(Remote *remote)
{
	ZfDownload *download;

	while ((download = g_async_queue_try_pop(remote->inbox)))
		queue_pieces(remote, download);
}

static void cancel_all(GQueue *attempts, GQueue *orphans)
{
	Attempt *attempt;

	while ((attempt = g_queue_peek_head(attempts))) {
		if (attempt->task && !attempt->rival)
			g_queue_push_tail_link(orphans, &attempt->task->link);
		cancel(attempt);
	}
}

static void fail_everything(Remote *remote)
{
	GQueue *queues[] = { &remote->resting, &remote->waiting[false], &remote->waiting[true] };
	Task *task;

	accept_inbox(remote);
	cancel_all(&remote->running, &remote->resting);
	for (size_t i = 0; i < G_N_ELEMENTS(queues); i++) {
		while ((task = pop(queues[i]))) {
			GError *error = NULL;

			zf_fail_stopped(&error);
			finish(task, error);
		}
	}
}

/* Time that this thread spent otherwise, as on making room in memory, is not a server's silence. */
static void excuse_silence(Remote *remote, gint64 now)
{
	gint64 absence = now - remote->next_tick - TICK;

	for (GList *link = remote->running.head; link && absence > 0; link = link->next) {
		Attempt *attempt = link->data;

		attempt->last_heard = MIN(attempt->last_heard + absence, now);
	}
}

static void tick(Remote *remote, gint64 now)
{
	const ZfStoreOptions *options = remote->store.options;

	excuse_silence(remote, now);
	remote->next_tick = now + TICK;
	zf_gauge_update(&remote->gauge, now);
	remote->store.concurrency = zf_gauge_concurrency(&remote->gauge, options->connections);
	if (!options->request_size)
		remote->store.request_size = zf_gauge_request_size(&remote->gauge);
	chase_the_silent(remote, now);
	wake_rested(remote, now);
}

static void *serve(void *context)
{
	Remote *remote = context;

	while (!remote->stopping) {
		gint64 now = g_get_monotonic_time();

		if (now >= remote->next_tick)
			tick(remote, now);
		accept_inbox(remote);
		start_waiting(remote);

		bool busy = remote->running.length > 0 || remote->resting.length > 0;

		zf_transport_run(remote->transport, busy ? TICK : G_TIME_SPAN_HOUR);
		cancel_all(&remote->beaten, &remote->resting);
	}
	fail_everything(remote);
	return NULL;
}

static void remote_fetch(ZfStore *store, const ZfFetch *fetch, ZfFetchDone *done, void *context)
{
	Remote *remote = (Remote *)store;

	g_async_queue_push(remote->inbox, zf_download_new(store, fetch, done, context));
	zf_transport_wake(remote->transport);
}

static bool remote_list(ZfStore *store, const char *folder, GPtrArray *names, GError **error)
{
	Remote *remote = (Remote *)store;

	return remote->kind->list(remote->service, store, folder, names, error);
}

static void remote_stop(ZfStore *store)
{
	Remote *remote = (Remote *)store;

	remote->stopping = true;
	zf_transport_wake(remote->transport);
	g_thread_join(remote->thread);
}

static void remote_free(ZfStore *store)
{
	Remote *remote = (Remote *)store;

	zf_transport_free(remote->transport);
	g_async_queue_unref(remote->inbox);
	remote->kind->free(remote->service);
	g_free(remote);
}

ZfStore *zf_remote_open(const ZfStore *base, const ZfServiceKind *kind, void *service,
                        GError **error)
{
	static const ZfBackend backend = { remote_fetch, remote_list, remote_stop, remote_free };
	ZfTransport *transport = zf_transport_new(base->options->connections, error);

	if (!transport) {
		kind->free(service);
		return NULL;
	}

	Remote *remote = g_new0(Remote, 1);

	remote->store = *base;
	remote->store.backend = &backend;
	remote->kind = kind;
	remote->service = service;
	remote->transport = transport;
	remote->inbox = g_async_queue_new();
	remote->thread = g_thread_new("zarrfs-network", serve, remote);
	return &remote->store;
}
