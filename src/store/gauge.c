#include "zarrfs/store/gauge.h"

#include "zarrfs/base/util.h"

#define LEAST_SAMPLES 10
#define SMALLEST_REQUEST (8 * ZF_MIB)
#define LARGEST_REQUEST (40 * ZF_MIB)
#define PERIOD (250 * G_TIME_SPAN_MILLISECOND)
#define LEAST_CONCURRENCY 16
#define LEAST_HORIZON (300 * G_TIME_SPAN_MILLISECOND)
#define LEAST_LATENESS (150 * G_TIME_SPAN_MILLISECOND) /* less is a busy machine, not a stall */
#define REQUESTS_PER_DUPLICATE 20
#define MOST_SAVED_DUPLICATES 64

static void blend(double *average, double sample)
{
	*average = *average > 0 ? *average + (sample - *average) / 8 : sample;
}

void zf_gauge_note_request(ZfGauge *gauge)
{
	gauge->credit = MIN(gauge->credit + 1, REQUESTS_PER_DUPLICATE * MOST_SAVED_DUPLICATES);
}

void zf_gauge_note_head(ZfGauge *gauge, gint64 latency, uint64_t size)
{
	gauge->latencies[gauge->samples++ % ZF_LATENCY_SAMPLES] = latency;
	if (size > 0)
		blend(&gauge->mean_size, (double)size);
}

void zf_gauge_note_bytes(ZfGauge *gauge, uint64_t bytes)
{
	gauge->period_bytes += bytes;
}

void zf_gauge_note_body(ZfGauge *gauge, uint64_t bytes, gint64 duration)
{
	if (bytes >= 2 * ZF_MIB) {
		blend(&gauge->stream_rate, (double)bytes / (double)MAX(duration, 1));
		gauge->best_stream_rate = MAX(gauge->best_stream_rate, gauge->stream_rate);
	}
	gauge->has_been_slow |= bytes > 0 && gauge->usual_latency + duration > LEAST_HORIZON;
}

static int compare_times(const void *a, const void *b)
{
	gint64 one = *(const gint64 *)a, other = *(const gint64 *)b;

	return (one > other) - (one < other);
}

static void rank_latencies(ZfGauge *gauge)
{
	size_t count = MIN(gauge->samples, ZF_LATENCY_SAMPLES);
	gint64 sorted[ZF_LATENCY_SAMPLES];

	memcpy(sorted, gauge->latencies, sizeof sorted);
	qsort(sorted, count, sizeof *sorted, compare_times);
	gauge->usual_latency = sorted[count / 2];
	gauge->high_latency = sorted[count * 9 / 10];
	gauge->samples_ranked = gauge->samples;
}

/* A slow period may only mean that little was asked for, so the rate falls slowly. */
void zf_gauge_update(ZfGauge *gauge, gint64 now)
{
	gint64 elapsed = now - gauge->period_start;

	if (gauge->samples >= LEAST_SAMPLES && gauge->samples != gauge->samples_ranked)
		rank_latencies(gauge);
	if (elapsed < PERIOD)
		return;
	if (elapsed < 2 * PERIOD && gauge->samples_ranked > 0)
		gauge->total_rate =
		        MAX(0.9 * gauge->total_rate, (double)gauge->period_bytes / (double)elapsed);
	gauge->period_start = now;
	gauge->period_bytes = 0;
}

/* A connection then waits half of its time. Larger requests would keep a reader waiting longer. */
uint64_t zf_request_size_for(double bytes_per_latency)
{
	return zf_round_up((uint64_t)CLAMP(bytes_per_latency, SMALLEST_REQUEST, LARGEST_REQUEST),
	                   ZF_MIB);
}

uint64_t zf_gauge_request_size(const ZfGauge *gauge)
{
	double bytes = gauge->stream_rate * (double)gauge->usual_latency;

	return bytes > 0 ? zf_request_size_for(bytes) : ZF_FIRST_REQUEST_SIZE;
}

/* Twice the time that a usual request would take alone, and at least four round trips. */
static gint64 horizon_of(const ZfGauge *gauge)
{
	double transfer =
	        gauge->best_stream_rate > 0 ? gauge->mean_size / gauge->best_stream_rate : 0;

	return MAX(LEAST_HORIZON,
	           2 * (gauge->usual_latency + MAX(gauge->usual_latency, (gint64)transfer)));
}

/*
 * As many requests as the link finishes within the horizon. A link with room to spare lets that
 * multiply with each period. On a full one, more would only make every request slower, those that a
 * reader waits for included.
 */
uint64_t zf_gauge_concurrency(const ZfGauge *gauge, uint64_t most)
{
	if (!gauge->has_been_slow || gauge->total_rate == 0 || gauge->mean_size == 0)
		return most;

	double useful = gauge->total_rate * (double)horizon_of(gauge) / gauge->mean_size;

	return (uint64_t)MIN(MAX(useful, LEAST_CONCURRENCY), (double)most);
}

gint64 zf_gauge_lateness(const ZfGauge *gauge)
{
	return gauge->samples_ranked ? MAX(2 * gauge->high_latency, LEAST_LATENESS) : G_MAXINT64;
}

/* When more are late than can be paid for, the server is slow for all, and only the worst count. */
bool zf_gauge_allow_duplicate(ZfGauge *gauge, gint64 silence, unsigned late)
{
	unsigned affordable = gauge->credit / REQUESTS_PER_DUPLICATE;

	if (affordable == 0 || silence / (late > affordable ? 8 : 1) < zf_gauge_lateness(gauge))
		return false;
	gauge->credit -= REQUESTS_PER_DUPLICATE;
	return true;
}
