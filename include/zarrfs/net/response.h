/* The head of an HTTP response, as it arrives line by line. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
	gint64 asked_at; /* when its request was prepared, as a monotonic time */
	long status;
	const char *redirected_to; /* by libcurl, or NULL. Set once the response has ended */
	GString *headers;          /* each name and each value, ended by a NUL */
	GString *error_body;       /* the start of the body, when the status is not 2xx */
} ZfResponse;

void zf_response_init(ZfResponse *response);
void zf_response_reset(ZfResponse *response);
void zf_response_clear(ZfResponse *response);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfResponse, zf_response_clear)

/* A status line starts afresh, since what came before it was a redirect's or a proxy's. */
void zf_response_take_line(ZfResponse *response, const char *line, size_t size);

const char *zf_response_header(const ZfResponse *response, const char *name);

/* Whether a status means "not now" on any server. */
bool zf_status_is_retryable(long status);
