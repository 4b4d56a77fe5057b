/*
 * What the network has been like lately, and what follows from it: how large a request should be,
 * how much is worth having under way, and when one is late. Times are in microseconds. No I/O.
 */
#pragma once

#include "zarrfs/net/pace.h"

#define ZF_LATENCY_SAMPLES 128

/* Starts as zeros. */
typedef struct {
	gint64 latencies[ZF_LATENCY_SAMPLES];
	uint64_t samples, samples_ranked;
	gint64 usual_latency, high_latency;
	gint64 base_latency, base_seen; /* when requests did not queue, at their recent best */

	double stream_rate, best_stream_rate; /* bytes a microsecond: of one large transfer */
	double mean_size;
	uint64_t received; /* bytes */
	double recent_requests;
	gint64 requested_at;

	unsigned under_way; /* requests */
	gint64 time_alone;  /* that a request takes when the link is otherwise idle */
	uint64_t window;    /* 0 until it has been measured */

	unsigned credit; /* requests since the last hedge was paid for */
} ZfLinkEstimator;

/* The link as a request found it. */
typedef struct {
	uint64_t received;
	bool is_alone;
} ZfLinkMark;

ZfLinkMark zf_link_note_request(ZfLinkEstimator *link, gint64 now);
void zf_link_note_head(ZfLinkEstimator *link, gint64 latency, uint64_t size);
void zf_link_note_bytes(ZfLinkEstimator *link, uint64_t bytes);
void zf_link_note_body(ZfLinkEstimator *link, uint64_t bytes, gint64 duration);

/* For every request. `duration` is 0 for one that failed or was cancelled. */
void zf_link_note_end(ZfLinkEstimator *link, ZfLinkMark mark, gint64 duration);

/* Ranks the latencies that are new. Call every few milliseconds while requests are under way. */
void zf_link_update(ZfLinkEstimator *link, gint64 now);

uint64_t zf_link_request_size(const ZfLinkEstimator *link);

/* How many bytes the link delivers soon, so that more under way would only delay a new reader. */
uint64_t zf_link_window(const ZfLinkEstimator *link);

/* Sets all that is measured but the size of a request. */
void zf_link_describe(const ZfLinkEstimator *link, gint64 now, ZfPace *pace);

/* The silence after which a request is late. */
gint64 zf_link_lateness(const ZfLinkEstimator *link);

/* Whether a request gets a hedge, which is then paid for, while `late` requests are late. */
bool zf_link_allow_hedge(ZfLinkEstimator *link, gint64 silence, unsigned late);
