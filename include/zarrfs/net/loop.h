/*
 * A network loop: one thread, its connections, and the requests that wait for one.
 *
 * It shares its connections out among hosts, so that a silent one holds up no other.
 * A download stays on one loop, whose thread runs its callback. Any thread may call in.
 */
#pragma once

#include "zarrfs/net/download.h"

typedef struct ZfLoop ZfLoop;

ZfLoop *zf_loop_new(ZfNetContext *context, unsigned connections, GError **error);

/* It must have no download left. */
void zf_loop_free(ZfLoop *loop);

void zf_loop_add(ZfLoop *loop, ZfDownload *download);

/* Whether a further download had better go to it than to the other. */
bool zf_loop_is_readier(const ZfLoop *loop, const ZfLoop *other);
