#include "zarrfs/net/server.h"

#define OUTAGE_MEMORY (2 * ZF_FIRST_PATIENCE)
#define BURST (100 * G_TIME_SPAN_MILLISECOND) /* of --max-rate, that an idle time saves up */

/* Without a handshake a connection costs next to nothing. */
static uint64_t useful_connections_locked(const ZfServer *server)
{
	return server->uses_tls ? zf_link_useful_connections(&server->link)
	                        : server->options.connections;
}

ZfPace zf_server_pace(ZfServer *server)
{
	ZF_LOCK_SCOPE(&server->lock);
	ZfPace pace = zf_first_pace(&server->options);

	uint64_t useful = useful_connections_locked(server);
	uint64_t open = server->open_connections;

	/* Not all that are open, or each demand would open one more for good. */
	useful = MAX(useful, open - open / 4);
	pace.concurrency = zf_link_concurrency(&server->link, MIN(useful, pace.connections));
	pace.most_bytes = zf_link_most_bytes(&server->link);
	if (!server->options.request_size)
		pace.request_size = zf_link_request_size(&server->link);
	return pace;
}

void zf_server_note_request(ZfServer *server)
{
	ZF_LOCK_SCOPE(&server->lock);

	zf_link_note_request(&server->link);
}

void zf_server_note_head(ZfServer *server, gint64 latency, uint64_t size)
{
	ZF_LOCK_SCOPE(&server->lock);

	zf_link_note_head(&server->link, latency, size);
}

void zf_server_note_body(ZfServer *server, uint64_t bytes, gint64 duration)
{
	ZF_LOCK_SCOPE(&server->lock);

	zf_link_note_body(&server->link, bytes, duration);
}

bool zf_server_allow_hedge(ZfServer *server, gint64 silence, unsigned late)
{
	ZF_LOCK_SCOPE(&server->lock);

	return zf_link_allow_hedge(&server->link, silence, late);
}

ZfLinkState zf_server_update(ZfServer *server, gint64 now)
{
	ZF_LOCK_SCOPE(&server->lock);

	zf_link_note_bytes(&server->link, atomic_exchange(&server->unnoted_bytes, 0));
	zf_link_update(&server->link, now);
	return (ZfLinkState){ server->link.base_latency, zf_link_lateness(&server->link),
		              useful_connections_locked(server) };
}

static gint64 pay_for(ZfServer *server, size_t size)
{
	ZF_LOCK_SCOPE(&server->lock);
	gint64 now = g_get_monotonic_time();

	server->paid_until = MAX(server->paid_until, now - BURST) +
	                     (gint64)(size * G_USEC_PER_SEC / server->options.max_rate);
	return server->paid_until - now;
}

/* While a loop sleeps its sockets fill, and TCP slows the server down. */
void zf_server_receive(ZfServer *server, size_t size, bool may_sleep)
{
	gint64 wait = server->options.max_rate && may_sleep ? pay_for(server, size) : 0;

	if (wait > 0)
		g_usleep(wait);
	server->unnoted_bytes += size;
	zf_stats_add(server->stats, ZF_DOWNLOADED_BYTES, size);
}

void zf_server_note_success(ZfServer *server)
{
	if (server->failed_at)
		server->failed_at = 0;
}

static bool is_in_outage(const ZfServer *server, gint64 now)
{
	gint64 failed_at = server->failed_at;

	return failed_at && now - failed_at <= OUTAGE_MEMORY;
}

void zf_server_note_failure(ZfServer *server, gint64 last_progress, gint64 now)
{
	ZF_LOCK_SCOPE(&server->lock);

	if (!is_in_outage(server, now))
		server->failing_since = last_progress;
	server->failed_at = now;
}

gint64 zf_server_outage_start(ZfServer *server, gint64 now)
{
	ZF_LOCK_SCOPE(&server->lock);

	return is_in_outage(server, now) ? server->failing_since : G_MAXINT64;
}
