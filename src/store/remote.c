#include "zarrfs/store/effort.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/store/xml.h"

#define FIRST_PATIENCE (5 * G_TIME_SPAN_SECOND) /* without a byte; doubles after each stall */
#define FIRST_BACKOFF (50 * G_TIME_SPAN_MILLISECOND)
#define LAST_BACKOFF (3 * G_TIME_SPAN_SECOND)
#define OUTAGE_MEMORY (2 * FIRST_PATIENCE)
#define TICK (20 * G_TIME_SPAN_MILLISECOND)
#define TRIES_FOR_A_STRANGER 3 /* a host that has never answered is most likely mistyped */

bool zf_status_may_pass(long status)
{
	return status == 408 || status == 429 || (status >= 500 && status != 501 && status != 505);
}

char *zf_response_code(const ZfResponse *response)
{
	g_autofree char *stated = zf_xml_find(response->excuse, "Error/Code");

	return ZF_FIRST_OF(zf_response_header(response, "x-ms-error-code"), stated);
}

static GQueue *queue_for(ZfEffort *effort)
{
	return &effort->remote->waiting[effort->piece.download->fetch.urgent];
}

/* The later pieces of a download go first, since it already holds its memory. */
void zf_remote_queue_pieces(ZfRemote *remote, ZfDownload *download)
{
	bool under_way = download->open_pieces > 0;
	ZfPiece piece;

	while (zf_download_next_piece(download, &piece)) {
		ZfEffort *effort = g_new(ZfEffort, 1);

		*effort = (ZfEffort){ remote, piece, .link.data = effort,
			              .patience = FIRST_PATIENCE };
		(under_way ? g_queue_push_head_link : g_queue_push_tail_link)(queue_for(effort),
		                                                              &effort->link);
	}
}

void zf_effort_finish(ZfEffort *effort, GError *error)
{
	if (error)
		zf_download_fail(effort->piece.download, error);
	if (!zf_piece_close(&effort->piece))
		zf_remote_queue_pieces(effort->remote, effort->piece.download);
	g_free(effort);
}

gint64 zf_effort_deadline(const ZfEffort *effort)
{
	return effort->last_progress + (gint64)effort->remote->store.options->timeout;
}

static bool is_in_outage(const ZfRemote *remote, gint64 now)
{
	return remote->failed_at && now - remote->failed_at <= OUTAGE_MEMORY;
}

void zf_effort_retry_or_fail(ZfEffort *effort, GError *cause, bool unreachable)
{
	ZfRemote *remote = effort->remote;
	gint64 now = g_get_monotonic_time();
	gint64 longest = MIN(FIRST_BACKOFF << MIN(effort->failures, 16), LAST_BACKOFF);

	if (!is_in_outage(remote, now))
		remote->failing_since = effort->last_progress;
	remote->failed_at = now;
	effort->failures++;
	if (now >= zf_effort_deadline(effort)) {
		g_prefix_error(&cause, "no progress in %g s (--timeout) and %u attempts: ",
		               (double)remote->store.options->timeout / G_TIME_SPAN_SECOND,
		               effort->failures);
		zf_effort_finish(effort, cause);
	} else if (unreachable && !remote->has_answered &&
	           effort->failures >= TRIES_FOR_A_STRANGER) {
		g_prefix_error(&cause, "cannot reach the server; check the address: ");
		zf_effort_finish(effort, cause);
	} else {
		g_error_free(cause);
		zf_stats_add(remote->store.stats, ZF_RETRIES, 1);
		effort->resume_at = now + g_random_int_range((int)longest / 2, (int)longest);
		effort->resume_at = MIN(effort->resume_at, zf_effort_deadline(effort));
		g_queue_push_tail_link(&remote->resting, &effort->link);
	}
}

static ZfEffort *pop(GQueue *queue)
{
	GList *link = g_queue_pop_head_link(queue);

	return link ? link->data : NULL;
}

/* A resting effort keeps its place, so that a struggling server is not pressed harder. */
bool zf_remote_has_room(const ZfRemote *remote)
{
	return remote->running.length + remote->resting.length < remote->store.options->connections;
}

/* Time in a queue does not count, but in an outage the queued do not each get a whole timeout. */
static void start(ZfEffort *effort)
{
	const ZfRemote *remote = effort->remote;
	gint64 now = g_get_monotonic_time();

	effort->last_progress += now - effort->queued_at;
	if (is_in_outage(remote, now))
		effort->last_progress = MIN(effort->last_progress, remote->failing_since);
	zf_attempt_start(effort);
}

static void start_waiting(ZfRemote *remote)
{
	ZfEffort *effort;

	while (zf_remote_has_room(remote) && ((effort = pop(&remote->waiting[true])) ||
	                                      (effort = pop(&remote->waiting[false])))) {
		if (zf_piece_is_complete(&effort->piece))
			zf_effort_finish(effort, NULL);
		else
			start(effort);
	}
}

static void wake_rested(ZfRemote *remote, gint64 now)
{
	for (GList *link = remote->resting.head, *next; link; link = next) {
		ZfEffort *effort = link->data;

		next = link->next;
		if (effort->resume_at <= now) {
			g_queue_unlink(&remote->resting, link);
			effort->queued_at = now;
			g_queue_push_head_link(queue_for(effort), link);
		}
	}
}

static void accept_inbox(ZfRemote *remote)
{
	ZfDownload *download;

	while ((download = g_async_queue_try_pop(remote->inbox)))
		zf_remote_queue_pieces(remote, download);
}

static void fail_everything(ZfRemote *remote)
{
	GQueue *queues[] = { &remote->resting, &remote->waiting[false], &remote->waiting[true] };
	ZfEffort *effort;

	accept_inbox(remote);
	zf_attempts_cancel(remote, &remote->running);
	for (size_t i = 0; i < G_N_ELEMENTS(queues); i++) {
		while ((effort = pop(queues[i]))) {
			GError *error = NULL;

			zf_fail_stopped(&error);
			zf_effort_finish(effort, error);
		}
	}
}

static void tick(ZfRemote *remote, gint64 now)
{
	const ZfStoreOptions *options = remote->store.options;

	zf_attempts_chase(remote, now, MAX(now - remote->next_tick - TICK, 0));
	remote->next_tick = now + TICK;
	zf_gauge_update(&remote->gauge, now);
	remote->store.concurrency = zf_gauge_concurrency(&remote->gauge, options->connections);
	if (!options->request_size)
		remote->store.request_size = zf_gauge_request_size(&remote->gauge);
	wake_rested(remote, now);
}

static void *serve(void *context)
{
	ZfRemote *remote = context;

	while (!remote->stopping) {
		gint64 now = g_get_monotonic_time();

		if (now >= remote->next_tick)
			tick(remote, now);
		accept_inbox(remote);
		start_waiting(remote);

		bool busy = remote->running.length > 0 || remote->resting.length > 0;

		zf_transport_run(remote->transport, busy ? TICK : G_TIME_SPAN_HOUR);
		zf_attempts_cancel(remote, &remote->beaten);
	}
	fail_everything(remote);
	return NULL;
}

static void remote_fetch(ZfStore *store, const ZfFetch *fetch, ZfFetchDone *done, void *context)
{
	ZfRemote *remote = (ZfRemote *)store;

	g_async_queue_push(remote->inbox, zf_download_new(store, fetch, done, context));
	zf_transport_wake(remote->transport);
}

static bool remote_list(ZfStore *store, const char *folder, GPtrArray *names, GError **error)
{
	ZfRemote *remote = (ZfRemote *)store;

	return remote->kind->list(remote->service, store, folder, names, error);
}

static void remote_stop(ZfStore *store)
{
	ZfRemote *remote = (ZfRemote *)store;

	remote->stopping = true;
	zf_transport_wake(remote->transport);
	g_thread_join(remote->thread);
}

static void remote_free(ZfStore *store)
{
	ZfRemote *remote = (ZfRemote *)store;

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

	ZfRemote *remote = g_new0(ZfRemote, 1);

	remote->store = *base;
	remote->store.backend = &backend;
	remote->kind = kind;
	remote->service = service;
	remote->transport = transport;
	remote->inbox = g_async_queue_new();
	remote->thread = g_thread_new("zarrfs-network", serve, remote);
	return &remote->store;
}
