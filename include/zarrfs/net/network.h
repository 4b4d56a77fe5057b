/*
 * Fetches over HTTP from any number of servers, on as many network loops as the cores can feed.
 *
 * It retries what may pass, and splits large objects into parallel ranges of one version. Any
 * thread may call in. Callbacks run on the loops, and must not block.
 */
#pragma once

#include "zarrfs/net/server.h"

typedef struct ZfNetwork ZfNetwork;

/* Borrows the context. */
ZfNetwork *zf_network_new(ZfNetContext *context, GError **error);

/* No fetch may be under way. */
void zf_network_free(ZfNetwork *network);

/* Of a URL's authority. It lasts as long as the network. */
ZfHost *zf_network_host(ZfNetwork *network, const char *authority);

/* Copies `fetch`, and calls `done` exactly once. A 403 for an optional object means "absent". */
void zf_network_fetch(ZfNetwork *network, ZfServer *server, const ZfFetch *fetch, ZfFetchDone *done,
                      void *context);
