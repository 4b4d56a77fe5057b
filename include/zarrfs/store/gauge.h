/*
 * What the network has been like lately, and what follows from it: how large a request should be,
 * how many are worth having in flight, and when one is late. Times are in microseconds. No I/O.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define ZF_LATENCY_SAMPLES 128
#define ZF_FIRST_REQUEST_SIZE (8 * ZF_MIB)

/* Starts as zeros. */
typedef struct {
	gint64 latencies[ZF_LATENCY_SAMPLES];
	uint64_t samples, samples_ranked;
	gint64 usual_latency, high_latency;

	double stream_rate, best_stream_rate; /* bytes a microsecond: of one large transfer, */
	double total_rate;                    /* and of all together at their recent best */
	double mean_size;
	bool has_been_slow; /* until then, the total rate shows only how little was asked for */
	gint64 period_start;
	uint64_t period_bytes;

	unsigned credit; /* requests since the last duplicate was paid for */
} ZfGauge;

void zf_gauge_note_request(ZfGauge *gauge);
void zf_gauge_note_head(ZfGauge *gauge, gint64 latency, uint64_t size);
void zf_gauge_note_bytes(ZfGauge *gauge, uint64_t bytes);
void zf_gauge_note_body(ZfGauge *gauge, uint64_t bytes, gint64 duration);

/* Call every few milliseconds while requests are under way, and once when they start again. */
void zf_gauge_update(ZfGauge *gauge, gint64 now);

/* From what one connection moves in the time to a first byte. */
uint64_t zf_request_size_for(double bytes_per_latency);

uint64_t zf_gauge_request_size(const ZfGauge *gauge);
uint64_t zf_gauge_concurrency(const ZfGauge *gauge, uint64_t most);

/* The silence after which a request is late. */
gint64 zf_gauge_lateness(const ZfGauge *gauge);

/* Whether a request gets a duplicate, which is then paid for, while `late` requests are late. */
bool zf_gauge_allow_duplicate(ZfGauge *gauge, gint64 silence, unsigned late);
