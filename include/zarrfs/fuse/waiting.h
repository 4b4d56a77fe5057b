/*
 * The requests that wait, and a thread that answers those whose caller has given up.
 *
 * The kernel holds a caller until it has an answer, even one that is killed, and it does not say
 * when the reader of a page has gone. It sends an interrupt for any signal, but only once, and
 * EINTR would fail programs that have a timer. So the caller is looked at in /proc, and the
 * interrupt decides only for one that cannot be seen there. Any thread may call in.
 */
#pragma once

#include <fuse_lowlevel.h>

#include "zarrfs/engine/read.h"

typedef struct {
	fuse_req_t request;
	ZfRead *read; /* borrowed, and cancelled if the caller gives up; or NULL */
	gint64 since;
	GList link;
} ZfWaitingRequest;

typedef struct ZfWaiting ZfWaiting;

ZfWaiting *zf_waiting_new(ZfThreadPool *threads);

/* After this, no read is cancelled any more. */
void zf_waiting_stop(ZfWaiting *waiting);
void zf_waiting_free(ZfWaiting *waiting);

void zf_waiting_add(ZfWaiting *waiting, ZfWaitingRequest *entry, fuse_req_t request, ZfRead *read);

/* The request, which is then the caller's to answer; or NULL if it has been answered. */
fuse_req_t zf_waiting_remove(ZfWaiting *waiting, ZfWaitingRequest *entry);
bool zf_waiting_is_answered(ZfWaiting *waiting, const ZfWaitingRequest *entry);
