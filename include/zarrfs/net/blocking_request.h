/* One HTTP request for credentials, made on the calling thread within a time limit. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
	const char *method, *url, *body; /* the body may be NULL */
	GPtrArray *headers;              /* or NULL */
	bool is_local; /* to the machine's own services: no proxy, little patience */
} ZfBlockingRequest;

/* The body of the answer, whatever its status. Follows no redirect. */
GString *zf_blocking_request(const ZfBlockingRequest *request, long *status, GError **error);
