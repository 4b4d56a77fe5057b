/*
 * A network loop: one thread, its connections, and the queue of requests that wait for one.
 *
 * A download stays on one loop, whose thread runs its callback. Any thread may call in.
 */
#pragma once

#include "zarrfs/net/download.h"
#include "zarrfs/net/server.h"

typedef struct ZfLoop ZfLoop;

ZfLoop *zf_loop_new(ZfServer *server, unsigned connections, GError **error);

/* Fails every download, and returns once the thread has ended. None may be added afterwards. */
void zf_loop_stop(ZfLoop *loop);
void zf_loop_free(ZfLoop *loop);

void zf_loop_add(ZfLoop *loop, ZfDownload *download);

/* Its requests, sent or queued. */
int zf_loop_load(const ZfLoop *loop);

/* Whether a further request would find a connection that is open and unused. */
bool zf_loop_has_idle_connection(const ZfLoop *loop);
