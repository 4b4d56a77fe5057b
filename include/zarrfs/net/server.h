/*
 * A server, as all network loops know it: how to speak to it, how fast the link to it is, and
 * whether it is failing. Times are in microseconds. Any thread may call in.
 */
#pragma once

#include "zarrfs/base/log.h"
#include "zarrfs/base/memory.h"
#include "zarrfs/base/workers.h"
#include "zarrfs/net/fetch.h"
#include "zarrfs/net/link_estimator.h"
#include "zarrfs/net/transport.h"

/* Silence after which a request is tried again. It doubles each time. */
#define ZF_FIRST_PATIENCE (5 * G_TIME_SPAN_SECOND)

/* The longest wait that a server may ask for. */
#define ZF_LONGEST_PAUSE (10 * G_TIME_SPAN_MINUTE)

/* Decides where a redirect or a symbolic link may lead, for stores that references have named. */
typedef struct ZfGuard {
	/* For a URL or a real path. Returns the address to go on to, or NULL. */
	char *(*admit)(const struct ZfGuard *guard, const char *address, GError **error);
} ZfGuard;

typedef enum { ZF_VERDICT_ABSENT, ZF_VERDICT_RETRY, ZF_VERDICT_FAIL } ZfVerdict;

/* Several loops may run these at once. */
typedef struct {
	/* Sets the URL, and adds to the headers. Called afresh for each attempt. */
	void (*prepare)(void *service, const ZfFetch *fetch, ZfRequest *request);
	/* Reads a response that is not 2xx. Sets the error unless the object is absent. */
	ZfVerdict (*classify)(void *service, const ZfResponse *response, GError **error);
} ZfDialect;

/* What all servers have in common. The owner sets the first five; the others start as zeros. */
typedef struct {
	ZfNetOptions options;
	ZfMemory *memory;
	ZfStats *stats;
	ZfLog *log;
	ZfThreadPool *threads;

	atomic_bool is_stopped;    /* as if every server were */
	_Atomic gint64 paid_until; /* when the bytes so far are due under --max-rate */
} ZfNetContext;

/* What the servers at one name and port have in common, whichever stores they are for. */
typedef struct ZfHost {
	_Atomic gint64 failed_at; /* 0 once anything has succeeded since, */
	atomic_uint timeouts;     /* and likewise */
	_Atomic gint64 failing_since;
} ZfHost;

/* The owner sets the first seven, which do not change. The others start as zeros. */
typedef struct ZfServer {
	char *name; /* for the log */
	ZfNetContext *context;
	ZfHost *host;
	const ZfDialect *dialect;
	void *service;
	const ZfGuard *guard; /* of redirects, or NULL */
	bool lacks_suffix_ranges;

	atomic_bool is_stopped; /* by its owner, which fails its downloads within a moment */
	atomic_bool has_answered, uses_tls;
	_Atomic uint64_t unnoted_bytes; /* that the estimator has yet to be told of */
	_Atomic gint64 resumes_at;      /* the end of the wait that it has asked for, */
	_Atomic gint64 stated_at;       /* and when it last did */

	GMutex lock;
	ZfLinkEstimator link;
	gint64 probed_at;
	gint64 overtaken_before; /* a request that has been silent since then is lost, not slow */
} ZfServer;

static inline bool zf_server_is_stopped(const ZfServer *server)
{
	return server->is_stopped || server->context->is_stopped;
}

/* By which connections are shared out, or NULL if they are not. */
static inline const ZfHost *zf_server_sharing_host(const ZfServer *server)
{
	return server->context->options.shares_connections ? server->host : NULL;
}

ZfPace zf_server_pace(ZfServer *server);

/* These pass on to the estimator. */
ZfLinkMark zf_server_note_request(ZfServer *server);
void zf_server_note_head(ZfServer *server, gint64 sent_at, gint64 latency, uint64_t size);
void zf_server_note_body(ZfServer *server, uint64_t bytes, gint64 duration);
void zf_server_note_end(ZfServer *server, ZfLinkMark mark, gint64 duration);
bool zf_server_allow_hedge(ZfServer *server, gint64 silence, unsigned late);

/* The silence after which a request is late. Call every few milliseconds while any is under way. */
gint64 zf_server_lateness(ZfServer *server, gint64 now);

/* Books bytes under --max-rate, and gives the monotonic time from which they may be taken. */
gint64 zf_server_book(ZfServer *server, size_t size);

/* Counts bytes that have arrived. */
void zf_server_receive(ZfServer *server, size_t size);

void zf_server_note_success(ZfServer *server);
void zf_server_note_failure(ZfServer *server, gint64 last_progress, gint64 now);

/* Pauses all its requests for the wait that it has asked for, and logs that. */
void zf_server_note_wait(ZfServer *server, gint64 wait, const char *cause);
bool zf_server_is_paused(const ZfServer *server, gint64 now);

/* Fails, naming the time, if it has just asked for a wait that is too long for a pause. */
bool zf_server_check_wait(const ZfServer *server, gint64 now, GError **error);

/* When an outage began in which several requests have timed out, or G_MAXINT64. */
gint64 zf_server_down_since(const ZfServer *server, gint64 now);

/* Whether it has since answered another request in half of the time for which one is silent. */
bool zf_server_has_overtaken(ZfServer *server, gint64 silent_since);

/* While all is silent, one request now and then may ask again, to see if the server is back. */
bool zf_server_allow_probe(ZfServer *server, gint64 now);
