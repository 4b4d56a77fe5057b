/* A store behind HTTP: the queue, the retries and the thread. A service supplies the dialect. */
#pragma once

#include "zarrfs/store/backend.h"
#include "zarrfs/store/transport.h"

typedef enum { ZF_VERDICT_ABSENT, ZF_VERDICT_RETRY, ZF_VERDICT_FAIL } ZfVerdict;

/* `prepare` and `judge` run on the store's thread; `list` runs on its caller's. */
typedef struct {
	/* Sets the URL, and adds to the headers. Called afresh for each attempt. */
	void (*prepare)(void *service, const ZfFetch *fetch, ZfRequest *request);
	/* Reads a response that is not 2xx. Sets the error unless the object is absent. */
	ZfVerdict (*judge)(void *service, const ZfResponse *response, GError **error);
	bool (*list)(void *service, ZfStore *store, const char *folder, GPtrArray *names,
	             GError **error);
	void (*free)(void *service);
} ZfServiceKind;

/* Takes ownership of `service`, even on failure. */
ZfStore *zf_remote_open(const ZfStore *base, const ZfServiceKind *kind, void *service,
                        GError **error);

/* Whether a status means "not now" on any server. */
bool zf_status_may_pass(long status);

/* An object store's name for a refusal, such as "NoSuchKey", or NULL. */
char *zf_response_code(const ZfResponse *response);
