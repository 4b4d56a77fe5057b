#include "zarrfs/net/link_estimator.h"

#include <math.h>

#define LEAST_SAMPLES 10
#define LEAST_HORIZON G_TIME_SPAN_SECOND
#define LEAST_WINDOW (4 * ZF_MIB)
#define MOST_ALONE 2 /* requests under way, which the scheduler allows whatever the window */
#define LEAST_LATENESS (150 * G_TIME_SPAN_MILLISECOND) /* less is a busy machine, not a stall */
#define BASE_SAMPLES 32                 /* fewer may all be metadata, which caches answer sooner */
#define MEMORY (5 * G_TIME_SPAN_SECOND) /* of a low latency, and of a request */
#define REQUESTS_PER_HEDGE 20
#define MOST_SAVED_HEDGES 64

static void blend(double *average, double sample)
{
	*average = *average > 0 ? *average + (sample - *average) / 8 : sample;
}

static double recent_requests_at(const ZfLinkEstimator *link, gint64 now)
{
	return link->recent_requests * exp((double)(link->requested_at - now) / MEMORY);
}

ZfLinkMark zf_link_note_request(ZfLinkEstimator *link, gint64 now)
{
	link->recent_requests = recent_requests_at(link, now) + 1;
	link->requested_at = now;
	link->credit = MIN(link->credit + 1, REQUESTS_PER_HEDGE * MOST_SAVED_HEDGES);
	link->under_way++;
	return (ZfLinkMark){ .received = link->received,
		             .is_alone = link->under_way <= MOST_ALONE };
}

void zf_link_note_bytes(ZfLinkEstimator *link, uint64_t bytes)
{
	link->received += bytes;
}

void zf_link_note_body(ZfLinkEstimator *link, uint64_t bytes, gint64 duration)
{
	if (bytes >= 2 * ZF_MIB) {
		blend(&link->stream_rate, (double)bytes / (double)MAX(duration, 1));
		link->best_stream_rate = MAX(link->best_stream_rate, link->stream_rate);
	}
}

static gint64 horizon_of(const ZfLinkEstimator *link)
{
	return MAX(2 * link->time_alone, LEAST_HORIZON);
}

/*
 * The window is what the link delivers within the horizon, at the rate that a request has seen.
 * One that was in time may have seen only how little was asked for, so it can only widen it. One
 * that was late among others has met a queue. Should it have met a slower server, the window
 * shrinks until requests go alone, and the horizon then follows them.
 */
void zf_link_note_end(ZfLinkEstimator *link, ZfLinkMark mark, gint64 duration)
{
	bool was_alone = mark.is_alone && link->under_way <= MOST_ALONE;

	link->under_way--;
	if (duration == 0)
		return;
	if (was_alone)
		link->time_alone += (duration - link->time_alone) / (link->time_alone ? 2 : 1);

	gint64 horizon = horizon_of(link);
	uint64_t deliverable = (uint64_t)((double)(link->received - mark.received) *
	                                  (double)horizon / (double)duration);

	if (duration > horizon && !was_alone)
		link->window = MAX(deliverable, LEAST_WINDOW);
	else
		link->window = MAX(deliverable, zf_link_window(link));
}

uint64_t zf_link_window(const ZfLinkEstimator *link)
{
	return link->window ? link->window : ZF_FIRST_WINDOW;
}

static int compare_times(const void *a, const void *b)
{
	return ZF_ORDER(*(const gint64 *)a, *(const gint64 *)b);
}

static void rank_latencies(ZfLinkEstimator *link, gint64 now)
{
	size_t count = MIN(link->samples, ZF_LATENCY_SAMPLES);
	gint64 sorted[ZF_LATENCY_SAMPLES];

	memcpy(sorted, link->latencies, sizeof sorted);
	qsort(sorted, count, sizeof *sorted, compare_times);
	if (link->samples_ranked < BASE_SAMPLES || sorted[count / 4] <= link->base_latency ||
	    now - link->base_seen > MEMORY) {
		link->base_latency = sorted[count / 4];
		link->base_seen = now;
	}
	link->usual_latency = sorted[count / 2];
	link->high_latency = sorted[count * 9 / 10];
	link->samples_ranked = link->samples;
}

/* The first are ranked at once, since the next read may come before any update. */
void zf_link_note_head(ZfLinkEstimator *link, gint64 latency, uint64_t size)
{
	link->latencies[link->samples++ % ZF_LATENCY_SAMPLES] = latency;
	if (link->samples < LEAST_SAMPLES)
		rank_latencies(link, link->base_seen);
	if (size > 0)
		blend(&link->mean_size, (double)size);
}

void zf_link_update(ZfLinkEstimator *link, gint64 now)
{
	if (link->samples != link->samples_ranked)
		rank_latencies(link, now);
}

uint64_t zf_link_request_size(const ZfLinkEstimator *link)
{
	return zf_request_size_for(link->stream_rate * (double)link->usual_latency);
}

void zf_link_describe(const ZfLinkEstimator *link, gint64 now, ZfPace *pace)
{
	double transfer_time =
	        link->best_stream_rate > 0 ? link->mean_size / link->best_stream_rate : 0;

	pace->window = zf_link_window(link);
	pace->rate = (double)pace->window * G_TIME_SPAN_SECOND / (double)horizon_of(link);
	pace->stream_rate =
	        link->stream_rate > 0 ? link->stream_rate * G_TIME_SPAN_SECOND : pace->rate;
	pace->latency = (double)link->base_latency / G_TIME_SPAN_SECOND;
	pace->request_time = pace->latency + transfer_time / G_TIME_SPAN_SECOND;
	pace->recent_requests = recent_requests_at(link, now);
}

gint64 zf_link_lateness(const ZfLinkEstimator *link)
{
	return link->samples_ranked >= LEAST_SAMPLES ? MAX(2 * link->high_latency, LEAST_LATENESS)
	                                             : G_MAXINT64;
}

/* When more are late than can be paid for, the server is slow for all, and only the worst count. */
bool zf_link_allow_hedge(ZfLinkEstimator *link, gint64 silence, unsigned late)
{
	unsigned affordable = link->credit / REQUESTS_PER_HEDGE;

	if (affordable == 0 || silence / (late > affordable ? 8 : 1) < zf_link_lateness(link))
		return false;
	link->credit -= REQUESTS_PER_HEDGE;
	return true;
}
