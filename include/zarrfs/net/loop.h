/*
 * A network loop: one thread, its connections, and the requests that wait for one.
 *
 * It shares its connections out among hosts, so that a silent one holds up no other.
 * A download stays on one loop, whose thread runs its callback. Any thread may call in.
 */
#pragma once

#include "zarrfs/net/download.h"
#include "zarrfs/net/server.h"

typedef struct ZfLoop ZfLoop;

ZfLoop *zf_loop_new(ZfNetContext *context, unsigned connections, GError **error);

/* It must have no download left. */
void zf_loop_free(ZfLoop *loop);

void zf_loop_add(ZfLoop *loop, ZfDownload *download);

/* Its requests, sent or queued. */
int zf_loop_load(const ZfLoop *loop);

/* Whether a further request would find a connection that is open and unused. */
bool zf_loop_has_idle_connection(const ZfLoop *loop);
