#include "zarrfs/net/server.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"

#define OUTAGE_MEMORY (2 * ZF_FIRST_PATIENCE)
#define BURST (100 * G_TIME_SPAN_MILLISECOND) /* of --max-rate, that an idle time saves up */

ZfPace zf_server_pace(ZfServer *server)
{
	ZF_LOCK_SCOPE(&server->lock);
	ZfPace pace = zf_first_pace(&server->context->options);

	pace.spares_handshakes = server->uses_tls && !server->context->options.opens_at_once;
	pace.host = zf_server_sharing_host(server);
	zf_link_describe(&server->link, g_get_monotonic_time(), &pace);
	if (!server->context->options.request_size)
		pace.request_size = zf_link_request_size(&server->link);
	return pace;
}

ZfLinkMark zf_server_note_request(ZfServer *server)
{
	ZF_LOCK_SCOPE(&server->lock);

	zf_link_note_bytes(&server->link, atomic_exchange(&server->unnoted_bytes, 0));
	return zf_link_note_request(&server->link, g_get_monotonic_time());
}

void zf_server_note_head(ZfServer *server, gint64 sent_at, gint64 latency, uint64_t size)
{
	ZF_LOCK_SCOPE(&server->lock);

	server->overtaken_before = MAX(server->overtaken_before, sent_at - latency);
	zf_link_note_head(&server->link, latency, size);
}

void zf_server_note_body(ZfServer *server, uint64_t bytes, gint64 duration)
{
	ZF_LOCK_SCOPE(&server->lock);

	zf_link_note_body(&server->link, bytes, duration);
}

void zf_server_note_end(ZfServer *server, ZfLinkMark mark, gint64 duration)
{
	ZF_LOCK_SCOPE(&server->lock);

	zf_link_note_bytes(&server->link, atomic_exchange(&server->unnoted_bytes, 0));
	zf_link_note_end(&server->link, mark, duration);
}

bool zf_server_allow_hedge(ZfServer *server, gint64 silence, unsigned late)
{
	ZF_LOCK_SCOPE(&server->lock);

	return zf_link_allow_hedge(&server->link, silence, late);
}

gint64 zf_server_lateness(ZfServer *server, gint64 now)
{
	ZF_LOCK_SCOPE(&server->lock);

	zf_link_update(&server->link, now);
	return zf_link_lateness(&server->link);
}

gint64 zf_server_book(ZfServer *server, size_t size)
{
	ZfNetContext *context = server->context;

	if (!context->options.max_rate)
		return 0;

	gint64 now = g_get_monotonic_time(), before = context->paid_until, after;

	do
		after = MAX(before, now - BURST) +
		        (gint64)(size * G_USEC_PER_SEC / context->options.max_rate);
	while (!atomic_compare_exchange_weak(&context->paid_until, &before, after));
	return after;
}

void zf_server_receive(ZfServer *server, size_t size)
{
	server->unnoted_bytes += size;
	zf_stats_add(server->context->stats, ZF_DOWNLOADED_BYTES, size);
}

void zf_server_note_success(ZfServer *server)
{
	if (server->host->failed_at) {
		server->host->failed_at = 0;
		server->host->timeouts = 0;
	}
}

static char *describe_wait(gint64 wait)
{
	g_autoptr(GDateTime) end =
	        g_date_time_new_from_unix_utc((g_get_real_time() + wait) / G_USEC_PER_SEC);
	g_autofree char *time = g_date_time_format(end, "%F %T UTC"),
	                *length = zf_format_seconds((double)wait / G_USEC_PER_SEC);

	return g_strdup_printf("the server asks for a wait of %s, until %s", length, time);
}

static bool is_too_long(const ZfServer *server)
{
	return server->resumes_at - server->stated_at > ZF_LONGEST_PAUSE;
}

bool zf_server_is_paused(const ZfServer *server, gint64 now)
{
	return now < server->resumes_at && !is_too_long(server);
}

void zf_server_note_wait(ZfServer *server, gint64 wait, const char *cause)
{
	ZF_LOCK_SCOPE(&server->lock);
	gint64 now = g_get_monotonic_time();
	bool was_paused = zf_server_is_paused(server, now);
	g_autofree char *text = describe_wait(wait);

	server->stated_at = now;
	server->resumes_at = MAX(now + wait, was_paused ? server->resumes_at : 0);
	if (!was_paused && !is_too_long(server))
		zf_log(server->context->log, ZF_LOG_ERROR, "%s: %s: %s; reads go on after that",
		       server->name, cause, text);
}

/* It is asked again now and then, since it may change its mind. */
bool zf_server_check_wait(const ZfServer *server, gint64 now, GError **error)
{
	g_autofree char *text = is_too_long(server) && now - server->stated_at < OUTAGE_MEMORY
	                                ? describe_wait(server->resumes_at - now)
	                                : NULL;

	return !text || zf_fail(error, FAILED,
	                        "%s, which is past the limit of ten minutes; try again then", text);
}

static bool is_in_outage(const ZfServer *server, gint64 now)
{
	gint64 failed_at = server->host->failed_at;

	return failed_at && now - failed_at <= OUTAGE_MEMORY;
}

void zf_server_note_failure(ZfServer *server, gint64 last_progress, gint64 now)
{
	if (!is_in_outage(server, now))
		server->host->failing_since = last_progress;
	server->host->failed_at = now;
}

gint64 zf_server_down_since(const ZfServer *server, gint64 now)
{
	bool is_down = server->host->timeouts > 1 && is_in_outage(server, now);

	return is_down ? server->host->failing_since : G_MAXINT64;
}

bool zf_server_has_overtaken(ZfServer *server, gint64 silent_since)
{
	ZF_LOCK_SCOPE(&server->lock);

	return silent_since < server->overtaken_before;
}

bool zf_server_allow_probe(ZfServer *server, gint64 now)
{
	ZF_LOCK_SCOPE(&server->lock);

	if (now < server->probed_at + ZF_FIRST_PATIENCE)
		return false;
	server->probed_at = now;
	return true;
}
