/*
 * Single HTTP exchanges, hundreds at once, on libcurl's multi interface.
 *
 * One thread owns a transport and runs all its callbacks. Only zf_transport_wake() may be called
 * from another. An exchange may be started or cancelled from `on_end`, but from no other callback.
 */
#pragma once

#include <curl/curl.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define ZF_UNKNOWN UINT64_MAX

typedef struct {
	char *url;
	GPtrArray *headers; /* "Name: value" */
	bool follow_redirects;
} ZfRequest;

typedef struct {
	long status;
	GPtrArray *headers; /* names in lower case, each followed by its value */
	GString *excuse;    /* the start of the body, when the status is not 2xx */
} ZfResponse;

const char *zf_response_header(const ZfResponse *response, const char *name);

typedef enum {
	ZF_EXCHANGE_DONE,        /* the whole response came, or a callback wanted no more of it */
	ZF_EXCHANGE_BROKEN,      /* worth another try */
	ZF_EXCHANGE_UNREACHABLE, /* no connection; worth another try if there ever was one */
	ZF_EXCHANGE_REFUSED,     /* no retry would help: a bad certificate, a bad URL */
} ZfExchangeEnd;

/* The first two see only 2xx responses, and return false to end the exchange early. */
typedef struct {
	bool (*on_head)(void *context, const ZfResponse *response);
	bool (*on_body)(void *context, const char *data, size_t size);
	void (*on_end)(void *context, ZfExchangeEnd end, const ZfResponse *response,
	               const char *cause);
} ZfExchangeHandlers;

/* A libcurl handle with the settings that all of zarrfs's requests share. */
CURL *zf_easy_new(void);

typedef struct ZfTransport ZfTransport;
typedef struct ZfExchange ZfExchange;

ZfTransport *zf_transport_new(unsigned connections, GError **error);
void zf_transport_free(ZfTransport *transport);

/* Moves the exchanges along, waiting at most `timeout` microseconds for something to do. */
void zf_transport_run(ZfTransport *transport, gint64 timeout);
void zf_transport_wake(ZfTransport *transport);

/* The exchange is valid until `on_end` returns, or until it is cancelled, which calls nothing. */
ZfExchange *zf_exchange_start(ZfTransport *transport, const ZfRequest *request,
                              const ZfExchangeHandlers *handlers, void *context);
void zf_exchange_cancel(ZfExchange *exchange);
