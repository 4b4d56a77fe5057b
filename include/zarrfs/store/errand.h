/* Blocking errands for credentials: one HTTP request, or one command. Both have a time limit. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
	const char *method, *url, *body; /* the body may be NULL */
	GPtrArray *headers;              /* or NULL */
	bool is_local; /* to the machine's own services: no proxy, little patience */
} ZfErrand;

/* The body of the answer, whatever its status. Follows no redirect. */
GString *zf_errand_request(const ZfErrand *errand, long *status, GError **error);

/* The output of a command that succeeds. It is split as a shell would, and run without one. */
GString *zf_errand_command(const char *command, GError **error);
