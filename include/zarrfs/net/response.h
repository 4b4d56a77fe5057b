/* An HTTP response, whose head arrives line by line. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
	gint64 asked_at; /* when its request was prepared, as a monotonic time */
	long status;
	const char *redirected_to; /* by libcurl, or NULL. Set once the response has ended */
	GString *headers;          /* each name and each value, ended by a NUL */
	GString *body; /* of a blocking request; otherwise its start, if the status is not 2xx */
} ZfResponse;

ZfResponse zf_response_new(void);
void zf_response_reset(ZfResponse *response);
void zf_response_clear(ZfResponse *response);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfResponse, zf_response_clear)

/* libcurl's header function. What came before a status line was a redirect's or a proxy's. */
size_t zf_response_take_line(char *line, size_t one, size_t size, void *context);

const char *zf_response_header(const ZfResponse *response, const char *name);

/* Whether a status means "not now" on any server. */
bool zf_status_is_retryable(long status);

/* The microseconds that a server which refuses asks its clients to wait; 0 if it does not say. */
gint64 zf_stated_wait(const ZfResponse *response);
