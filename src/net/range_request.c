#include "zarrfs/net/range_request.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/quote.h"

#define FIRST_BACKOFF (50 * G_TIME_SPAN_MILLISECOND)
#define LAST_BACKOFF (3 * G_TIME_SPAN_SECOND)
#define MOST_WAITING (3 * ZF_LONGEST_PAUSE)
#define TRIES_FOR_A_STRANGER 3 /* a host that has never answered is most likely mistyped */

ZfRangeRequest *zf_range_request_new(ZfRequestOwner *owner, const ZfRange *range)
{
	ZfRangeRequest *request = g_new(ZfRangeRequest, 1);

	*request = (ZfRangeRequest){ .owner = owner,
		                     .server = range->download->server,
		                     .link.data = request,
		                     .range = *range,
		                     .patience = ZF_FIRST_PATIENCE };
	return request;
}

void zf_range_request_free(ZfRangeRequest *request)
{
	g_free(request->redirects.url);
	g_free(request);
}

static gint64 deadline_of(const ZfRangeRequest *request)
{
	return request->last_progress + (gint64)request->server->context->options.timeout;
}

static ZfAttempt *other_of(ZfAttempt *attempt)
{
	return &attempt->request->attempts[attempt == attempt->request->attempts];
}

/* By its key, since a URL may hold a password or a token. So may the key of a reference. */
static void trace(const ZfAttempt *attempt, long status, const char *cause)
{
	ZfLog *log = attempt->request->server->context->log;

	if (!zf_log_takes(log, ZF_LOG_DEBUG))
		return;

	const ZfFetch *fetch = &attempt->request->range.download->fetch;
	ZfExchangeTimes times = zf_exchange_times(attempt->exchange);
	g_autofree char *key = zf_quotable(fetch->key);
	g_autofree char *outcome = cause ? g_strdup(cause) : g_strdup_printf("HTTP %ld", status);
	g_autofree char *connection =
	        times.is_new_connection
	                ? g_strdup_printf("new connection (%.1f ms)", (double)times.connected / 1e3)
	                : g_strdup("reused connection");

	zf_log(log, ZF_LOG_DEBUG,
	       "%s %s, bytes %s: %s; %" PRIu64 " bytes, the first after %.1f ms, the last after "
	       "%.1f ms; %s",
	       attempt->is_hedge ? "hedge for" : "request for", fetch->query ? "a listing" : key,
	       *attempt->asked ? attempt->asked : "all", outcome, attempt->body_bytes,
	       (double)times.first_byte / 1e3,
	       (double)(g_get_monotonic_time() - attempt->started) / 1e3, connection);
}

static void cancel(ZfAttempt *attempt)
{
	if (!attempt->exchange)
		return;
	trace(attempt, 0, "cancelled");
	zf_server_note_end(attempt->request->server, attempt->mark, 0);
	zf_exchange_cancel(g_steal_pointer(&attempt->exchange));
}

void zf_range_request_cancel(ZfRangeRequest *request)
{
	cancel(&request->attempts[0]);
	cancel(&request->attempts[1]);
}

/* Takes the error, if there is one. */
static void finish(ZfRangeRequest *request, GError *error)
{
	if (error)
		zf_download_fail(request->range.download, error);
	request->owner->on_end(request->owner, request, true);
}

/* Takes the cause. */
static void time_out(ZfRangeRequest *request, GError *cause)
{
	g_prefix_error(&cause, "no progress in %g s (--timeout) and %u attempts: ",
	               (double)request->server->context->options.timeout / G_TIME_SPAN_SECOND,
	               request->failures);
	request->range.download->result.has_timed_out = true;
	finish(request, cause);
}

/* Takes the cause. */
static void retry_or_fail(ZfRangeRequest *request, GError *cause, bool is_unreachable)
{
	ZfServer *server = request->server;
	gint64 now = g_get_monotonic_time();
	gint64 longest = MIN(FIRST_BACKOFF << MIN(request->failures, 16), LAST_BACKOFF);

	zf_server_note_failure(server, request->last_progress, now);
	request->failures++;
	request->redirects.count = 0; /* where it led may have been good for a moment only */
	if (now >= deadline_of(request)) {
		server->host->timeouts++;
		time_out(request, cause);
	} else if (is_unreachable && !server->has_answered &&
	           request->failures >= TRIES_FOR_A_STRANGER) {
		g_prefix_error(&cause, "cannot reach the server; check the address: ");
		finish(request, cause);
	} else {
		g_error_free(cause);
		zf_stats_add(server->context->stats, ZF_RETRIES, 1);
		request->resume_at = now + g_random_int_range((int)longest / 2, (int)longest);
		request->resume_at = MIN(request->resume_at, deadline_of(request));
		request->owner->on_end(request->owner, request, false);
	}
}

/* Takes the cause. The wait is no failure, and does not count against --timeout. */
static void wait_or_fail(ZfRangeRequest *request, gint64 wait, GError *cause)
{
	g_autoptr(GError) refusal = cause;
	gint64 now = g_get_monotonic_time();
	GError *error = NULL;

	zf_server_note_wait(request->server, wait, refusal->message);
	request->waited += wait;
	if (zf_server_check_wait(request->server, now, &error) && request->waited > MOST_WAITING)
		zf_set_error(&error, FAILED,
		             "the server has asked for one wait after another, for half an hour");
	if (error) {
		g_prefix_error(&error, "%s: ", refusal->message);
		finish(request, error);
		return;
	}
	zf_stats_add(request->server->context->stats, ZF_RETRIES, 1);
	request->redirects.count = 0;
	request->last_progress = request->resume_at = now;
	request->owner->on_end(request->owner, request, false);
}

static void hear(ZfAttempt *attempt)
{
	attempt->last_heard = g_get_monotonic_time();
	cancel(other_of(attempt));
}

static bool on_head(void *context, const ZfResponse *response)
{
	ZfAttempt *attempt = context;
	ZfRangeRequest *request = attempt->request;
	gint64 silent_since = attempt->last_heard;

	hear(attempt);

	bool is_wanted = zf_range_take_head(&request->range, response, &attempt->cursor);

	attempt->body_started = attempt->last_heard;
	zf_server_note_head(request->server, attempt->started, attempt->last_heard - silent_since,
	                    request->range.length);
	request->owner->on_head(request->owner, request->range.download);
	return is_wanted;
}

static gint64 book(void *context, size_t size)
{
	return zf_server_book(((ZfAttempt *)context)->request->server, size);
}

static bool on_body(void *context, const char *data, size_t size)
{
	ZfAttempt *attempt = context;
	ZfRangeRequest *request = attempt->request;

	zf_server_receive(request->server, size);
	hear(attempt);

	bool is_wanted = zf_range_take_body(&request->range, &attempt->cursor, data, size);

	attempt->body_bytes += size;
	if (request->range.received > request->most_received) {
		request->most_received = request->range.received;
		request->last_progress = attempt->last_heard;
		request->failures = 0;
		request->waited = 0;
		zf_server_note_success(request->server);
	}
	return is_wanted;
}

/* Returns true, with the cause, if the request should be made again. */
static bool take_refusal(ZfRangeRequest *request, const ZfResponse *response, GError **error)
{
	ZfServer *server = request->server;

	if (response->status == 412)
		return zf_fail_changed(error);
	if (response->status == 416) {
		zf_range_take_unsatisfiable(&request->range);
		return false;
	}

	if (response->status == 403 && zf_stated_wait(response) > 0) {
		zf_set_error(error, FAILED, "HTTP 403");
		return true;
	}

	const ZfFetch *fetch = &request->range.download->fetch;
	ZfVerdict verdict = server->dialect->classify(server->service, response, error);

	if ((verdict == ZF_VERDICT_ABSENT || zf_error_is(*error, FORBIDDEN)) &&
	    zf_redirects_lead_elsewhere(&request->redirects, server, fetch, response)) {
		g_clear_error(error);
		return zf_fail(
		        error, FAILED,
		        "HTTP %ld from another host, to which the server redirects; it may want a login",
		        response->status);
	}
	if (zf_error_is(*error, FORBIDDEN) && fetch->is_optional) {
		g_clear_error(error);
		verdict = ZF_VERDICT_ABSENT;
	}
	if (verdict == ZF_VERDICT_ABSENT) {
		zf_range_take_absent(&request->range);
		zf_server_note_success(server);
	}
	return verdict == ZF_VERDICT_RETRY;
}

static void follow_redirect(ZfRangeRequest *request, const ZfResponse *response)
{
	GError *error = NULL;

	if (!zf_redirects_take(&request->redirects, request->server->guard, response, &error)) {
		finish(request, error);
		return;
	}
	request->resume_at = g_get_monotonic_time();
	request->owner->on_end(request->owner, request, false);
}

static void on_end(void *context, ZfExchangeEnd end, const ZfResponse *response, const char *cause)
{
	ZfAttempt *attempt = context;
	ZfRangeRequest *request = attempt->request;
	ZfServer *server = request->server;
	bool is_done = end == ZF_EXCHANGE_DONE, should_retry = end != ZF_EXCHANGE_REFUSED;
	GError *error = NULL;

	trace(attempt, response->status, is_done ? NULL : cause);
	attempt->exchange = NULL;
	zf_server_note_end(server, attempt->mark,
	                   is_done && response->status / 100 == 2
	                           ? g_get_monotonic_time() - attempt->started
	                           : 0);
	if (other_of(attempt)->exchange && (!is_done || zf_status_is_retryable(response->status)))
		return;
	hear(attempt);
	if (response->status != 0)
		server->has_answered = true;
	if (!server->guard && !zf_check_redirect_to_store(response, &error)) {
		finish(request, error);
		return;
	}
	if (is_done && zf_is_redirect_to_follow(&request->redirects, response)) {
		follow_redirect(request, response);
		return;
	}
	if (!is_done)
		zf_set_error(&error, FAILED, "%s", cause);
	else if (response->status / 100 != 2)
		should_retry = take_refusal(request, response, &error);
	else if (zf_range_take_end(&request->range, &attempt->cursor))
		should_retry = false;
	else
		zf_set_error(&error, FAILED, "the server sent too few bytes");
	zf_server_note_body(server, attempt->body_bytes,
	                    attempt->last_heard - attempt->body_started);

	bool may_state_a_wait = response->status == 403 || zf_status_is_retryable(response->status);
	gint64 wait = should_retry && is_done && may_state_a_wait ? zf_stated_wait(response) : 0;

	if (wait > 0)
		wait_or_fail(request, wait, error);
	else if (should_retry)
		retry_or_fail(request, error, end == ZF_EXCHANGE_UNREACHABLE);
	else
		finish(request, error);
}

static void send_attempt(ZfRangeRequest *request, bool is_hedge)
{
	static const ZfExchangeHandlers handlers = {
		.on_head = on_head, .book = book, .on_body = on_body, .on_end = on_end
	};
	ZfServer *server = request->server;
	ZfAttempt *attempt = &request->attempts[request->attempts[0].exchange != NULL];
	g_autoptr(GPtrArray) headers = g_ptr_array_new_full(8, g_free);
	gint64 now = g_get_monotonic_time();
	ZfRequest sent = { .headers = headers, .prepared_at = now };

	*attempt = (ZfAttempt){
		.request = request, .is_hedge = is_hedge, .started = now, .last_heard = now
	};
	zf_range_ask(&request->range, attempt->asked, headers);
	zf_redirects_prepare(&request->redirects, server, &request->range.download->fetch, &sent);
	attempt->exchange = zf_exchange_start(request->owner->transport, &sent, &handlers, attempt);
	server->uses_tls = g_str_has_prefix(sent.url, "https:");
	g_free(sent.url);
	attempt->mark = zf_server_note_request(server);
	zf_stats_add(server->context->stats, ZF_REQUESTS, 1);
	zf_stats_add(server->context->stats, ZF_HEDGES, is_hedge);
}

/*
 * Time in a queue does not count, except in an outage, or a long queue would take many timeouts.
 * One failing object is no outage, so the request behind it still gets its whole time.
 */
void zf_range_request_start(ZfRangeRequest *request)
{
	ZfServer *server = request->server;
	gint64 now = g_get_monotonic_time();
	gint64 starved_since =
	        MAX(zf_server_down_since(server, now), request->range.download->fetch.wanted_at);
	bool is_first = request->resume_at == 0;
	GError *error = NULL;

	request->last_progress += now - request->resume_at;
	request->last_progress = MIN(request->last_progress, starved_since);
	if (!zf_server_check_wait(server, now, &error))
		finish(request, error);
	else if (is_first && now >= deadline_of(request))
		time_out(request,
		         g_error_new(ZF_ERROR, ZF_ERROR_FAILED, "the store is not answering"));
	else
		send_attempt(request, false);
}

void zf_range_request_allow_absence(ZfRangeRequest *request, gint64 absence, gint64 now)
{
	for (ZfAttempt *attempt = request->attempts; attempt < request->attempts + 2; attempt++)
		if (attempt->exchange && zf_exchange_is_paused(attempt->exchange))
			request->last_progress = attempt->last_heard = now;
	request->last_progress = MIN(request->last_progress + absence, now);
	for (ZfAttempt *attempt = request->attempts; attempt < request->attempts + 2; attempt++)
		attempt->last_heard = MIN(attempt->last_heard + absence, now);
}

/* Connecting takes several round trips, and CPU time at both ends. */
static gint64 silence_of(const ZfAttempt *attempt, gint64 now)
{
	ZfExchangeTimes times = zf_exchange_times(attempt->exchange);

	if (!times.is_new_connection || attempt->body_started)
		return now - attempt->last_heard;
	return times.connected ? now - attempt->last_heard - times.connected
	                       : (now - attempt->last_heard) / 4;
}

static ZfAttempt *youngest_of(ZfRangeRequest *request)
{
	ZfAttempt *first = &request->attempts[0], *second = &request->attempts[1];

	return !first->exchange || (second->exchange && second->started > first->started) ? second
	                                                                                  : first;
}

/* The oldest attempt keeps its whole time. A third takes the place of the second. */
static void send_another(ZfRangeRequest *request, bool is_hedge)
{
	ZfAttempt *youngest = youngest_of(request);

	if (other_of(youngest)->exchange)
		cancel(youngest);
	send_attempt(request, is_hedge);
}

/* Each hedge is given as long as all before it had, so a server that is just slow gets few. */
gint64 zf_range_request_silence(ZfRangeRequest *request, gint64 now)
{
	ZfAttempt *youngest = youngest_of(request), *oldest = other_of(youngest);

	if (now >= deadline_of(request) || zf_server_is_paused(request->server, now) ||
	    zf_range_is_complete(&request->range) ||
	    (oldest->exchange && now - youngest->started < youngest->started - oldest->last_heard))
		return 0;
	return silence_of(youngest, now);
}

void zf_range_request_hedge(ZfRangeRequest *request)
{
	send_another(request, true);
}

/* Until another request shows otherwise, a silent server may just be slow. */
static bool is_lost(const ZfAttempt *attempt, gint64 now)
{
	const ZfRangeRequest *request = attempt->request;
	gint64 silence = now - attempt->last_heard;

	if (now >= deadline_of(request))
		return silence >= G_TIME_SPAN_SECOND;
	return silence >= request->patience &&
	       (!zf_exchange_times(attempt->exchange).connected ||
	        zf_server_has_overtaken(request->server, attempt->last_heard));
}

static void probe_if_silent(ZfRangeRequest *request, gint64 now)
{
	if (now - youngest_of(request)->last_heard < request->patience ||
	    now >= deadline_of(request) || zf_range_is_complete(&request->range) ||
	    !zf_server_allow_probe(request->server, now))
		return;
	request->patience *= 2;
	request->failures++;
	zf_stats_add(request->server->context->stats, ZF_RETRIES, 1);
	send_another(request, false);
}

void zf_range_request_check_timeouts(ZfRangeRequest *request, gint64 now)
{
	for (ZfAttempt *attempt = request->attempts; attempt < request->attempts + 2; attempt++) {
		if (!attempt->exchange || !is_lost(attempt, now))
			continue;
		cancel(attempt);
		if (other_of(attempt)->exchange)
			continue;
		request->patience *= 2;
		retry_or_fail(request,
		              g_error_new(ZF_ERROR, ZF_ERROR_FAILED,
		                          "the server was silent for %.0f s",
		                          (double)(now - attempt->last_heard) / G_TIME_SPAN_SECOND),
		              true);
		return;
	}
	probe_if_silent(request, now);
}
