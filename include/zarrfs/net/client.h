/*
 * Fetches from one server over HTTP, on as many network loops as the cores can feed.
 *
 * It retries what may pass, and splits large objects into parallel ranges of one version. Any
 * thread may call in. Callbacks run on the loops, and must not block.
 */
#pragma once

#include "zarrfs/net/server.h"

typedef struct ZfClient ZfClient;

/* Copies the description of the server. What that points to must outlive the client. */
ZfClient *zf_client_new(const ZfServer *server, GError **error);

/* Fails the fetches under way, and returns once the loops have ended. None may follow. */
void zf_client_stop(ZfClient *client);
void zf_client_free(ZfClient *client);

/* Copies `fetch`, and calls `done` exactly once. A 403 for an optional object means "absent". */
void zf_client_fetch(ZfClient *client, const ZfFetch *fetch, ZfFetchDone *done, void *context);

ZfPace zf_client_pace(ZfClient *client);
