/*
 * Gets one range of a download: its attempts, its hedge, and when to try again or give up.
 *
 * A late attempt gets a hedge, which is a second one, and the first to be heard from cancels the
 * other. A late hedge is replaced. Times are in microseconds. Used from the thread of one loop.
 */
#pragma once

#include "zarrfs/net/download.h"
#include "zarrfs/net/redirects.h"

typedef struct ZfRangeRequest ZfRangeRequest;

/* What the requests of one loop share. */
typedef struct ZfRequestOwner {
	ZfTransport *transport;

	/* The download may have more ranges to give. */
	void (*on_head)(struct ZfRequestOwner *owner, ZfDownload *download);
	/* It has no attempt left: it is over, or else is to be started again at `resume_at`. */
	void (*on_end)(struct ZfRequestOwner *owner, ZfRangeRequest *request, bool is_over);
} ZfRequestOwner;

typedef struct {
	ZfRangeRequest *request;
	ZfExchange *exchange; /* NULL unless it is under way */
	bool is_hedge;
	ZfBodyCursor cursor;
	ZfLinkMark mark;
	gint64 started, last_heard, body_started;
	uint64_t body_bytes;
	char asked[ZF_RANGE_TEXT_SIZE];
} ZfAttempt;

struct ZfRangeRequest {
	ZfRequestOwner *owner;
	ZfServer *server;
	GList link; /* the owner's to use */
	ZfRange range;
	ZfAttempt attempts[2];
	unsigned failures;
	uint64_t most_received;
	gint64 patience;
	gint64 last_progress; /* moved forward by the time spent in a queue */
	gint64 resume_at;
	gint64 waited; /* as the server has asked of it, since it last made progress */
	ZfRedirects redirects;
};

ZfRangeRequest *zf_range_request_new(ZfRequestOwner *owner, const ZfRange *range);
void zf_range_request_free(ZfRangeRequest *request);

/* In an outage, or a wait that is too long, this may end the request at once. */
void zf_range_request_start(ZfRangeRequest *request);

/* Drops its attempts, and calls nothing. */
void zf_range_request_cancel(ZfRangeRequest *request);

/* The time for which its loop was away, or --max-rate holds it back, does not count against it. */
void zf_range_request_allow_absence(ZfRangeRequest *request, gint64 absence, gint64 now);

/* How long it has been silent, if a hedge could help it; or 0. */
gint64 zf_range_request_silence(ZfRangeRequest *request, gint64 now);
void zf_range_request_hedge(ZfRangeRequest *request);

/* Repeats or abandons the attempts that have stalled, which may end the request. */
void zf_range_request_check_timeouts(ZfRangeRequest *request, gint64 now);
