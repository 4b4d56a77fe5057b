#include "zarrfs/store/effort.h"

#include "zarrfs/base/error.h"

#define BURST (100 * G_TIME_SPAN_MILLISECOND) /* of --max-rate, that an idle time saves up */

/*
 * One request for an effort. A late one gets a rival, and the
 * first of them to be heard from wins.
 */
typedef struct Attempt {
	ZfEffort *effort; /* NULL once beaten */
	struct Attempt *rival;
	GList link;
	GQueue *queue;
	ZfExchange *exchange;
	ZfBodyCursor cursor;
	gint64 last_heard, body_started;
	uint64_t body_bytes;
} Attempt;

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
	loser->queue = &attempt->effort->remote->beaten;
	g_queue_push_tail_link(loser->queue, &loser->link);
	loser->effort = NULL;
	loser->rival = NULL;
}

static bool on_head(void *context, const ZfResponse *response)
{
	Attempt *attempt = context;
	ZfEffort *effort = attempt->effort;
	gint64 started = attempt->last_heard;

	if (!effort)
		return false;
	hear(attempt);

	bool wanted = zf_piece_take_head(&effort->piece, response, &attempt->cursor);

	attempt->body_started = attempt->last_heard;
	zf_gauge_note_head(&effort->remote->gauge, attempt->last_heard - started,
	                   effort->piece.length);
	zf_remote_queue_pieces(effort->remote, effort->piece.download);
	return wanted;
}

/* While this thread sleeps the sockets fill, and TCP slows the servers down. */
static void keep_to_rate(ZfRemote *remote, size_t size)
{
	uint64_t rate = remote->store.options->max_rate;
	gint64 now = g_get_monotonic_time();

	if (!rate || remote->stopping)
		return;
	remote->paid_until =
	        MAX(remote->paid_until, now - BURST) + (gint64)(size * G_USEC_PER_SEC / rate);
	if (remote->paid_until > now)
		g_usleep(remote->paid_until - now);
}

static bool on_body(void *context, const char *data, size_t size)
{
	Attempt *attempt = context;
	ZfEffort *effort = attempt->effort;

	if (!effort)
		return false;
	keep_to_rate(effort->remote, size);
	hear(attempt);

	bool wanted = zf_piece_take_body(&effort->piece, &attempt->cursor, data, size);

	attempt->body_bytes += size;
	zf_gauge_note_bytes(&effort->remote->gauge, size);
	zf_stats_add(effort->remote->store.stats, ZF_DOWNLOADED_BYTES, size);
	if (effort->piece.received > effort->most_received) {
		effort->most_received = effort->piece.received;
		effort->last_progress = attempt->last_heard;
		effort->failures = 0;
		effort->remote->failed_at = 0;
	}
	return wanted;
}

/* Returns true, with the cause, if the request should be made again. */
static bool take_refusal(ZfEffort *effort, const ZfResponse *response, GError **error)
{
	ZfRemote *remote = effort->remote;

	if (response->status == 412)
		return zf_fail_changed(error);
	if (response->status == 416) {
		zf_piece_take_unsatisfiable(&effort->piece);
		return false;
	}

	ZfVerdict verdict = remote->kind->judge(remote->service, response, error);

	if (zf_error_is(*error, FORBIDDEN) && remote->store.options->forbidden_is_missing &&
	    effort->piece.download->fetch.is_optional) {
		g_clear_error(error);
		verdict = ZF_VERDICT_ABSENT;
	}
	if (verdict == ZF_VERDICT_ABSENT) {
		zf_piece_take_absent(&effort->piece);
		remote->failed_at = 0;
	}
	return verdict == ZF_VERDICT_RETRY;
}

static void on_end(void *context, ZfExchangeEnd end, const ZfResponse *response, const char *cause)
{
	Attempt *attempt = context;
	ZfEffort *effort = attempt->effort;
	GError *error = NULL;
	bool again = end != ZF_EXCHANGE_REFUSED;

	if (!effort ||
	    (attempt->rival && (end != ZF_EXCHANGE_DONE || zf_status_may_pass(response->status)))) {
		free_attempt(attempt);
		return;
	}
	hear(attempt);
	effort->remote->has_answered |= response->status != 0;
	if (end != ZF_EXCHANGE_DONE)
		zf_set_error(&error, FAILED, "%s", cause);
	else if (response->status / 100 != 2)
		again = take_refusal(effort, response, &error);
	else if ((again = !zf_piece_take_end(&effort->piece, &attempt->cursor)))
		zf_set_error(&error, FAILED, "the server sent too few bytes");
	zf_gauge_note_body(&effort->remote->gauge, attempt->body_bytes,
	                   attempt->last_heard - attempt->body_started);
	free_attempt(attempt);

	if (again)
		zf_effort_retry_or_fail(effort, error, end == ZF_EXCHANGE_UNREACHABLE);
	else
		zf_effort_finish(effort, error);
}

static void start(ZfEffort *effort, Attempt *rival)
{
	static const ZfExchangeHandlers handlers = { on_head, on_body, on_end };
	ZfRemote *remote = effort->remote;
	g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
	ZfRequest request = { .headers = headers };
	Attempt *attempt = g_new(Attempt, 1);

	*attempt = (Attempt){ effort,
		              rival,
		              { .data = attempt },
		              &remote->running,
		              .last_heard = g_get_monotonic_time() };
	if (rival)
		rival->rival = attempt;
	zf_piece_add_headers(&effort->piece, headers);
	remote->kind->prepare(remote->service, &effort->piece.download->fetch, &request);
	attempt->exchange = zf_exchange_start(remote->transport, &request, &handlers, attempt);
	g_queue_push_tail_link(&remote->running, &attempt->link);
	zf_gauge_note_request(&remote->gauge);
	zf_stats_add(remote->store.stats, ZF_REQUESTS, 1);
	zf_stats_add(remote->store.stats, ZF_HEDGES, rival != NULL);
	g_free(request.url);
}

void zf_attempt_start(ZfEffort *effort)
{
	start(effort, NULL);
}

static void abandon(Attempt *attempt, gint64 silence)
{
	ZfEffort *effort = attempt->effort;
	bool was_alone = !attempt->rival;

	cancel(attempt);
	effort->patience = MIN(2 * effort->patience, G_TIME_SPAN_HOUR);
	if (was_alone)
		zf_effort_retry_or_fail(effort,
		                        g_error_new(ZF_ERROR, ZF_ERROR_FAILED,
		                                    "the server was silent for %.0f s",
		                                    (double)silence / G_TIME_SPAN_SECOND),
		                        true);
}

static unsigned count_late(const ZfRemote *remote, gint64 now)
{
	unsigned late = 0;

	for (const GList *link = remote->running.head; link; link = link->next) {
		const Attempt *attempt = link->data;

		late += !attempt->rival &&
		        now - attempt->last_heard >= zf_gauge_lateness(&remote->gauge);
	}
	return late;
}

void zf_attempts_chase(ZfRemote *remote, gint64 now, gint64 absence)
{
	for (GList *link = remote->running.head; link; link = link->next) {
		Attempt *attempt = link->data;

		attempt->last_heard = MIN(attempt->last_heard + absence, now);
		attempt->effort->last_progress = MIN(attempt->effort->last_progress + absence, now);
	}

	unsigned late = count_late(remote, now);

	for (GList *link = remote->running.head, *next; link; link = next) {
		Attempt *attempt = link->data;
		ZfEffort *effort = attempt->effort;
		gint64 silence = now - attempt->last_heard;

		next = link->next;
		if (silence >= effort->patience ||
		    (now >= zf_effort_deadline(effort) && silence >= G_TIME_SPAN_SECOND)) {
			abandon(attempt, silence);
		} else if (!attempt->rival && zf_remote_has_room(remote) &&
		           now < zf_effort_deadline(effort) &&
		           !zf_piece_is_complete(&effort->piece) &&
		           zf_gauge_allow_duplicate(&remote->gauge, silence, late)) {
			start(effort, attempt);
			late -= late > 0;
		}
	}
}

void zf_attempts_cancel(ZfRemote *remote, GQueue *attempts)
{
	Attempt *attempt;

	while ((attempt = g_queue_peek_head(attempts))) {
		if (attempt->effort && !attempt->rival)
			g_queue_push_tail_link(&remote->resting, &attempt->effort->link);
		cancel(attempt);
	}
}
