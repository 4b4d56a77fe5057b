#include "zarrfs/net/loop.h"

#include "zarrfs/net/range_request.h"

#define TICK (20 * G_TIME_SPAN_MILLISECOND)

#define NEW_CONNECTIONS_AT_ONCE 4 /* between which the loop serves its sockets */

/* The requests to one host; or all of them, if connections are not shared out. */
typedef struct {
	const ZfHost *host;
	GQueue waiting[2]; /* by urgency */
	unsigned holding;  /* a connection: those that are running, or back off */
	unsigned urgent;   /* of those running */
	gint64 answered_at;
	bool has_answered;
} Line;

struct ZfLoop {
	ZfRequestOwner owner; /* first, for its callbacks */
	ZfNetContext *context;
	unsigned most_connections;
	ZfWorkers *thread;
	ZfTask serving;
	GAsyncQueue *inbox; /* of ZfDownload */
	atomic_bool is_woken, is_stopping;
	atomic_int load, connections; /* the load is its requests, sent or queued */

	/* The thread's own. */
	GPtrArray *lines; /* those that have had requests since the last tick */
	GQueue running, backoff;
	GQueue paused; /* whose servers have asked for a wait; they hold no connection */
	gint64 next_tick;
};

static Line *line_of(ZfLoop *loop, const ZfDownload *download)
{
	const ZfHost *host = zf_server_sharing_host(download->server);

	ZF_EACH (Line, line, loop->lines)
		if (line->host == host)
			return line;
	g_ptr_array_add(loop->lines, g_memdup2(&(Line){ .host = host }, sizeof(Line)));
	return loop->lines->pdata[loop->lines->len - 1];
}

static GQueue *queue_for(ZfLoop *loop, const ZfDownload *download)
{
	return &line_of(loop, download)->waiting[download->fetch.urgent];
}

/* Takes it out of those that are running, or that back off. */
static void release(ZfLoop *loop, GQueue *queue, ZfRangeRequest *request)
{
	Line *line = line_of(loop, request->range.download);

	g_queue_unlink(queue, &request->link);
	line->holding--;
	line->urgent -= queue == &loop->running && request->range.download->fetch.urgent;
}

/* The later ranges of a download go first, since it already holds its memory. */
static void queue_ranges(ZfLoop *loop, ZfDownload *download)
{
	bool is_under_way = download->open_ranges > 0;
	ZfRange range;

	while (zf_download_next_range(download, &range)) {
		GList *link = &zf_range_request_new(&loop->owner, &range)->link;

		loop->load++;
		if (is_under_way)
			g_queue_push_head_link(queue_for(loop, download), link);
		else
			g_queue_push_tail_link(queue_for(loop, download), link);
	}
}

static void note_connections(ZfLoop *loop)
{
	loop->connections = (int)zf_transport_connections(loop->owner.transport);
}

/* The load falls first, so that whoever hears of the answer finds its connection idle. */
static void close_request(ZfLoop *loop, ZfRangeRequest *request)
{
	loop->load--;
	note_connections(loop);
	if (!zf_range_close(&request->range))
		queue_ranges(loop, request->range.download);
	zf_range_request_free(request);
}

static void on_head(ZfRequestOwner *owner, ZfDownload *download)
{
	Line *line = line_of((ZfLoop *)owner, download);

	line->answered_at = g_get_monotonic_time();
	line->has_answered = true;
	queue_ranges((ZfLoop *)owner, download);
}

static void on_end(ZfRequestOwner *owner, ZfRangeRequest *request, bool is_over)
{
	ZfLoop *loop = (ZfLoop *)owner;

	release(loop, &loop->running, request);
	if (is_over) {
		close_request(loop, request);
	} else {
		g_queue_push_tail_link(&loop->backoff, &request->link);
		line_of(loop, request->range.download)->holding++;
	}
}

/* A request that backs off keeps its place, so that a struggling server is not pressed harder. */
static bool has_room(const ZfLoop *loop)
{
	return zf_transport_exchanges(loop->owner.transport) + loop->backoff.length <
	       loop->most_connections;
}

/*
 * Of the connections that the other hosts leave, one gets a quarter until it has answered, and then
 * three quarters. Hedges and probes are not counted, or those of a silent host would take the rest.
 */
static bool has_room_for(const ZfLoop *loop, const Line *line)
{
	unsigned others = loop->running.length + loop->backoff.length - line->holding;
	unsigned left = loop->most_connections - others;
	unsigned share = line->has_answered ? left - left / 4 : zf_div_up(left, 4);

	if (!line->host)
		return has_room(loop);
	return line->holding < share &&
	       line->holding <
	               zf_connections_of_host(&loop->context->options, loop->most_connections);
}

/* A silence stands in for a latency that has grown. */
static bool is_worth_a_connection(const ZfLoop *loop, const Line *line)
{
	const ZfRangeRequest *first = line->waiting[true].head->data;
	ZfPace pace = zf_server_pace(first->server);
	gint64 silence = g_get_monotonic_time() - line->answered_at;

	pace.request_time = MAX(pace.request_time, (double)silence / G_TIME_SPAN_SECOND);
	return line->urgent < zf_useful_connections(&pace, line->waiting[true].length);
}

static bool has_demand(const Line *line)
{
	return line->waiting[true].length > 0;
}

/* Prefetch has been held to the useful connections before it comes here. */
static bool can_start(const ZfLoop *loop, const Line *line)
{
	const ZfTransport *transport = loop->owner.transport;

	if (!has_room_for(loop, line))
		return false;
	if (!has_demand(line))
		return line->waiting[false].length > 0;
	return zf_transport_exchanges(transport) < zf_transport_connections(transport) ||
	       is_worth_a_connection(loop, line);
}

/* Demand goes first, and then the host that holds least. NULL if none can start a request. */
static Line *next_line(const ZfLoop *loop)
{
	Line *next = NULL;

	ZF_EACH (Line, line, loop->lines)
		if ((!next || (has_demand(line) == has_demand(next) ? line->holding < next->holding
		                                                    : has_demand(line))) &&
		    can_start(loop, line))
			next = line;
	return next;
}

static void start_waiting(ZfLoop *loop)
{
	ZfTransport *transport = loop->owner.transport;
	unsigned most =
	        MAX(zf_transport_connections(transport), zf_transport_exchanges(transport)) +
	        NEW_CONNECTIONS_AT_ONCE;

	ZF_EACH (Line, line, loop->lines)
		if (line->holding == 0)
			line->answered_at = g_get_monotonic_time();
	for (Line *line; zf_transport_exchanges(transport) < most && (line = next_line(loop));) {
		ZfRangeRequest *request =
		        g_queue_pop_head_link(&line->waiting[has_demand(line)])->data;

		if (zf_range_is_complete(&request->range)) {
			close_request(loop, request);
		} else if (zf_server_is_paused(request->server, g_get_monotonic_time())) {
			request->redirects.count = 0; /* a signed address would not last */
			g_queue_push_tail_link(&loop->paused, &request->link);
		} else {
			g_queue_push_tail_link(&loop->running, &request->link);
			line->holding++;
			line->urgent += request->range.download->fetch.urgent;
			zf_range_request_start(request);
		}
	}
}

static void end_backoffs(ZfLoop *loop, gint64 now)
{
	for (GList *link = loop->backoff.head, *next; link; link = next) {
		ZfRangeRequest *request = link->data;

		next = link->next;
		if (request->resume_at <= now) {
			release(loop, &loop->backoff, request);
			request->resume_at = now;
			g_queue_push_head_link(queue_for(loop, request->range.download), link);
		}
	}
}

static void end_pauses(ZfLoop *loop, gint64 now)
{
	for (GList *link = loop->paused.tail, *before; link; link = before) {
		ZfRangeRequest *request = link->data;

		before = link->prev;
		if (!zf_server_is_paused(request->server, now)) {
			g_queue_unlink(&loop->paused, link);
			g_queue_push_head_link(queue_for(loop, request->range.download), link);
		}
	}
}

static void hedge_the_late(ZfLoop *loop, gint64 now)
{
	g_autoptr(GPtrArray) late = g_ptr_array_new();

	for (const GList *each = loop->running.head; each; each = each->next) {
		ZfRangeRequest *request = each->data;

		if (zf_range_request_silence(request, now) >=
		    zf_server_lateness(request->server, now))
			g_ptr_array_add(late, request);
	}

	unsigned left = late->len;

	ZF_EACH (ZfRangeRequest, request, late) {
		if (has_room(loop) &&
		    zf_server_allow_hedge(request->server, zf_range_request_silence(request, now),
		                          left)) {
			zf_range_request_hedge(request);
			left--;
		}
	}
}

static void drop_unwanted(ZfLoop *loop, GQueue *queue)
{
	for (GList *link = queue->head, *next; link; link = next) {
		ZfRangeRequest *request = link->data;
		ZfDownload *download = request->range.download;
		GError *error = NULL;

		next = link->next;
		if (zf_server_is_stopped(request->server))
			zf_fail_stopped(&error);
		else if (zf_download_is_unwanted(download))
			zf_fail_cancelled(&error);
		else
			continue;
		if (queue == &loop->running || queue == &loop->backoff)
			release(loop, queue, request);
		else
			g_queue_unlink(queue, link);
		zf_range_request_cancel(request);
		zf_download_fail(download, error);
		close_request(loop, request);
	}
}

/* A host that has been idle has to show again that it answers. */
static void tidy_lines(ZfLoop *loop)
{
	for (guint i = loop->lines->len; i-- > 0;) {
		Line *line = loop->lines->pdata[i];

		drop_unwanted(loop, &line->waiting[false]);
		drop_unwanted(loop, &line->waiting[true]);
		if (line->holding + line->waiting[false].length + line->waiting[true].length == 0)
			g_ptr_array_remove_index(loop->lines, i);
	}
}

static void tick(ZfLoop *loop, gint64 now)
{
	gint64 absence = MAX(now - loop->next_tick - TICK, 0);

	loop->next_tick = now + TICK;
	drop_unwanted(loop, &loop->running);
	drop_unwanted(loop, &loop->backoff);
	drop_unwanted(loop, &loop->paused);
	tidy_lines(loop);
	for (GList *link = loop->running.head, *next; link; link = next) {
		next = link->next;
		zf_range_request_allow_absence(link->data, absence, now);
		zf_range_request_check_timeouts(link->data, now);
	}
	hedge_the_late(loop, now);
	end_backoffs(loop, now);
	end_pauses(loop, now);
}

static void accept_inbox(ZfLoop *loop)
{
	ZfDownload *download;

	loop->is_woken = false;
	while ((download = g_async_queue_try_pop(loop->inbox))) {
		queue_ranges(loop, download);
		loop->load--;
	}
}

static gint64 longest_wait(const ZfLoop *loop)
{
	if (next_line(loop))
		return 0;
	return loop->running.length + loop->backoff.length + loop->paused.length > 0
	               ? TICK
	               : G_TIME_SPAN_HOUR;
}

static void serve(ZfTask *task)
{
	ZfLoop *loop = (ZfLoop *)((char *)task - offsetof(ZfLoop, serving));

	while (!loop->is_stopping) {
		gint64 now = g_get_monotonic_time();

		if (now >= loop->next_tick)
			tick(loop, now);
		accept_inbox(loop);
		start_waiting(loop);
		zf_transport_run(loop->owner.transport, longest_wait(loop));
		note_connections(loop);
	}
}

ZfLoop *zf_loop_new(ZfNetContext *context, unsigned connections, GError **error)
{
	ZfTransport *transport = zf_transport_new(connections, context->stats, error);

	if (!transport)
		return NULL;

	ZfLoop *loop = g_new(ZfLoop, 1);

	*loop = (ZfLoop){
		.owner = { .transport = transport, .on_head = on_head, .on_end = on_end },
		.context = context,
		.most_connections = connections,
		.thread = zf_workers_new(context->threads, "zarrfs-network", 1),
		.serving.run = serve,
		.inbox = g_async_queue_new(),
		.lines = g_ptr_array_new_with_free_func(g_free),
	};
	if (zf_thread_pool_check(context->threads, error))
		zf_workers_schedule(loop->thread, &loop->serving, 0);
	else
		g_clear_pointer(&loop, zf_loop_free);
	return loop;
}

void zf_loop_free(ZfLoop *loop)
{
	loop->is_stopping = true;
	zf_transport_wake(loop->owner.transport);
	zf_workers_free(loop->thread);
	zf_transport_free(loop->owner.transport);
	g_async_queue_unref(loop->inbox);
	g_ptr_array_unref(loop->lines);
	g_free(loop);
}

void zf_loop_add(ZfLoop *loop, ZfDownload *download)
{
	loop->load++;
	g_async_queue_push(loop->inbox, download);
	if (!atomic_exchange(&loop->is_woken, true))
		zf_transport_wake(loop->owner.transport);
}

/* An open connection is used before another is made. */
bool zf_loop_is_readier(const ZfLoop *loop, const ZfLoop *other)
{
	int advantage = (loop->connections > loop->load) - (other->connections > other->load);

	return advantage > 0 || (advantage == 0 && loop->load < other->load);
}
