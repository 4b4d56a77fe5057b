/*
 * Single HTTP exchanges, hundreds at once, on libcurl's multi interface.
 *
 * One thread owns a transport and runs all its callbacks. Only zf_transport_wake() may be called
 * from another. An exchange may be cancelled from any callback, but started only from `on_end`.
 */
#pragma once

#include "zarrfs/base/stats.h"
#include "zarrfs/net/cookies.h"
#include "zarrfs/net/response.h"

typedef struct {
	char *url;
	GPtrArray *headers; /* "Name: value" */
	bool follow_redirects;
	bool has_token;      /* among the headers */
	ZfCookies *cookies;  /* to log in with ~/.netrc where the URL is https; or NULL */
	const char *ca_file; /* in place of the usual one, or NULL; interned */
	gint64 prepared_at;
} ZfRequest;

typedef enum {
	ZF_EXCHANGE_DONE,        /* the whole response came, or a callback wanted no more of it */
	ZF_EXCHANGE_BROKEN,      /* worth another try */
	ZF_EXCHANGE_UNREACHABLE, /* no connection; worth another try if there ever was one */
	ZF_EXCHANGE_REFUSED,     /* no retry would help: a bad certificate, a bad URL */
} ZfExchangeEnd;

/*
 * All but the last see only 2xx responses; false ends the exchange early. `book` is told of bytes
 * before `on_body` is, and gives the monotonic time until which the exchange is to pause.
 */
typedef struct {
	bool (*on_head)(void *context, const ZfResponse *response);
	gint64 (*book)(void *context, size_t size);
	bool (*on_body)(void *context, const char *data, size_t size);
	void (*on_end)(void *context, ZfExchangeEnd end, const ZfResponse *response,
	               const char *cause);
} ZfExchangeHandlers;

/* In microseconds since the exchange began; 0 for what has not happened. */
typedef struct {
	bool is_new_connection;
	gint64 connected; /* with the TLS handshake, if there is one */
	gint64 first_byte;
} ZfExchangeTimes;

typedef struct ZfTransport ZfTransport;
typedef struct ZfExchange ZfExchange;

ZfTransport *zf_transport_new(unsigned connections, ZfStats *stats, GError **error);
void zf_transport_free(ZfTransport *transport);

/* Moves the exchanges along, waiting at most `timeout` microseconds for something to do. */
void zf_transport_run(ZfTransport *transport, gint64 timeout);
void zf_transport_wake(ZfTransport *transport);

unsigned zf_transport_exchanges(const ZfTransport *transport);
unsigned zf_transport_connections(const ZfTransport *transport);

/* The exchange is valid until `on_end` returns, or until it is cancelled, which calls nothing. */
ZfExchange *zf_exchange_start(ZfTransport *transport, const ZfRequest *request,
                              const ZfExchangeHandlers *handlers, void *context);
void zf_exchange_cancel(ZfExchange *exchange);

bool zf_exchange_is_paused(const ZfExchange *exchange);
ZfExchangeTimes zf_exchange_times(const ZfExchange *exchange);
