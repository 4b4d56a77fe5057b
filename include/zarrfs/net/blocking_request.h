/* One HTTP request for credentials or a region, made on the calling thread within a time limit. */
#pragma once

#include "zarrfs/net/response.h"

typedef struct {
	const char *method, *url, *body; /* the body may be NULL */
	GPtrArray *headers;              /* or NULL */
	bool is_local;       /* to the machine's own services: no proxy, little patience */
	const char *ca_file; /* as in trust.h */
} ZfBlockingRequest;

/* A failure has the status 0. "Not now" is asked again a few times. Follows no redirect. */
ZfResponse zf_blocking_request(const ZfBlockingRequest *request, GError **error);
