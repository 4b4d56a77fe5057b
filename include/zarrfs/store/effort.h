/*
 * The state of a remote store's thread, shared by its two halves. remote.c decides when a piece is
 * tried, tried again or given up; attempt.c sees each request through.
 */
#pragma once

#include "zarrfs/store/download.h"
#include "zarrfs/store/gauge.h"
#include "zarrfs/store/remote.h"

typedef struct {
	ZfStore store;
	const ZfServiceKind *kind;
	void *service;
	ZfTransport *transport;
	GThread *thread;
	GAsyncQueue *inbox; /* of ZfDownload */
	atomic_bool stopping;

	/* The thread's own. */
	GQueue waiting[2], resting; /* of efforts; the first by urgency */
	GQueue running, beaten;     /* of attempts; the second have lost a race */
	ZfGauge gauge;
	gint64 next_tick;
	gint64 failing_since, failed_at; /* 0 once anything has succeeded since */
	gint64 paid_until;               /* when the bytes so far are due under --max-rate */
	bool has_answered;
} ZfRemote;

/* A piece, and the effort to get it. */
typedef struct {
	ZfRemote *remote;
	ZfPiece piece;
	GList link;
	unsigned failures;
	uint64_t most_received;
	gint64 patience;
	gint64 last_progress; /* moved forward by the time spent in a queue */
	gint64 resume_at, queued_at;
} ZfEffort;

void zf_remote_queue_pieces(ZfRemote *remote, ZfDownload *download);
bool zf_remote_has_room(const ZfRemote *remote);

/* These two take the error. `zf_effort_finish` may be given none. */
void zf_effort_finish(ZfEffort *effort, GError *error);
void zf_effort_retry_or_fail(ZfEffort *effort, GError *cause, bool unreachable);
gint64 zf_effort_deadline(const ZfEffort *effort);

void zf_attempt_start(ZfEffort *effort);

/* Duplicates the late, and abandons the stalled. The thread itself has been away for `absence`. */
void zf_attempts_chase(ZfRemote *remote, gint64 now, gint64 absence);

/* Efforts that are left without an attempt go to rest. */
void zf_attempts_cancel(ZfRemote *remote, GQueue *attempts);
