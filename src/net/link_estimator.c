#include "zarrfs/net/link_estimator.h"

#define LEAST_SAMPLES 10
#define PERIOD (250 * G_TIME_SPAN_MILLISECOND)
#define LEAST_CONCURRENCY 16
#define LEAST_IN_FLIGHT (64.0 * ZF_MIB) /* for large requests, in place of that */
#define LEAST_HORIZON (300 * G_TIME_SPAN_MILLISECOND)
#define LEAST_LATENESS (150 * G_TIME_SPAN_MILLISECOND) /* less is a busy machine, not a stall */
#define BASE_SAMPLES 32 /* fewer may all be metadata, which caches answer sooner */
#define BASE_MEMORY (5 * G_TIME_SPAN_SECOND)
#define REQUESTS_PER_HEDGE 20
#define MOST_SAVED_HEDGES 64

static void blend(double *average, double sample)
{
	*average = *average > 0 ? *average + (sample - *average) / 8 : sample;
}

void zf_link_note_request(ZfLinkEstimator *link)
{
	link->credit = MIN(link->credit + 1, REQUESTS_PER_HEDGE * MOST_SAVED_HEDGES);
}

void zf_link_note_head(ZfLinkEstimator *link, gint64 latency, uint64_t size)
{
	link->latencies[link->samples++ % ZF_LATENCY_SAMPLES] = latency;
	if (size > 0)
		blend(&link->mean_size, (double)size);
}

void zf_link_note_bytes(ZfLinkEstimator *link, uint64_t bytes)
{
	link->period_bytes += bytes;
}

void zf_link_note_body(ZfLinkEstimator *link, uint64_t bytes, gint64 duration)
{
	if (bytes >= 2 * ZF_MIB) {
		blend(&link->stream_rate, (double)bytes / (double)MAX(duration, 1));
		link->best_stream_rate = MAX(link->best_stream_rate, link->stream_rate);
	}
	link->has_been_slow |= bytes > 0 && link->usual_latency + duration > LEAST_HORIZON;
}

static int compare_times(const void *a, const void *b)
{
	gint64 one = *(const gint64 *)a, other = *(const gint64 *)b;

	return (one > other) - (one < other);
}

static void rank_latencies(ZfLinkEstimator *link, gint64 now)
{
	size_t count = MIN(link->samples, ZF_LATENCY_SAMPLES);
	gint64 sorted[ZF_LATENCY_SAMPLES];

	memcpy(sorted, link->latencies, sizeof sorted);
	qsort(sorted, count, sizeof *sorted, compare_times);
	if (link->samples_ranked < BASE_SAMPLES || sorted[count / 4] <= link->base_latency ||
	    now - link->base_seen > BASE_MEMORY) {
		link->base_latency = sorted[count / 4];
		link->base_seen = now;
	}
	link->usual_latency = sorted[count / 2];
	link->high_latency = sorted[count * 9 / 10];
	link->samples_ranked = link->samples;
}

/* A slow period may only mean that little was asked for, so the rate falls slowly. */
void zf_link_update(ZfLinkEstimator *link, gint64 now)
{
	gint64 elapsed = now - link->period_start;

	if (link->samples != link->samples_ranked)
		rank_latencies(link, now);
	if (elapsed < PERIOD)
		return;
	if (elapsed < 2 * PERIOD && link->samples_ranked >= LEAST_SAMPLES)
		link->total_rate =
		        MAX(0.9 * link->total_rate, (double)link->period_bytes / (double)elapsed);
	link->period_start = now;
	link->period_bytes = 0;
}

uint64_t zf_link_request_size(const ZfLinkEstimator *link)
{
	return zf_request_size_for(link->stream_rate * (double)link->usual_latency);
}

static gint64 transfer_time_of(const ZfLinkEstimator *link)
{
	return link->best_stream_rate > 0 ? (gint64)(link->mean_size / link->best_stream_rate) : 0;
}

/*
 * Twice the requests that the present rate keeps in flight when none has to queue. While the rate
 * follows, that doubles with each period. Once the link, the server or the CPU is full, further
 * connections would only cost handshakes.
 */
uint64_t zf_link_useful_connections(const ZfLinkEstimator *link)
{
	double bytes = link->total_rate * (double)(link->base_latency + transfer_time_of(link));

	return (uint64_t)MAX(link->mean_size > 0 ? 2 * bytes / link->mean_size : 0,
	                     ZF_FIRST_CONNECTIONS);
}

/* Twice the time that a usual request would take alone, and at least four round trips. */
static gint64 horizon_of(const ZfLinkEstimator *link)
{
	gint64 transfer = transfer_time_of(link);

	return MAX(LEAST_HORIZON, 2 * (link->usual_latency + MAX(link->usual_latency, transfer)));
}

/*
 * As many requests as the link finishes within the horizon. A link with room to spare lets that
 * multiply with each period. On a full one, more would only make every request slower, those that a
 * reader waits for included.
 */
uint64_t zf_link_concurrency(const ZfLinkEstimator *link, uint64_t most)
{
	if (!link->has_been_slow || link->total_rate == 0 || link->mean_size == 0)
		return most;

	double least = CLAMP(LEAST_IN_FLIGHT / link->mean_size, 4, LEAST_CONCURRENCY);
	double useful = link->total_rate * (double)horizon_of(link) / link->mean_size;

	return (uint64_t)MIN(MAX(useful, least), (double)most);
}

uint64_t zf_link_most_bytes(const ZfLinkEstimator *link)
{
	if (!link->has_been_slow || link->total_rate == 0)
		return 0;
	return (uint64_t)MAX(link->total_rate * (double)horizon_of(link), LEAST_IN_FLIGHT);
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
