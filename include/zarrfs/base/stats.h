/* The mount's counters. Any thread may add to them. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "zarrfs/base/json.h"

/* The second column is the key in .zarrfs/stats.json; docs/usage.md says what each one counts. */
#define ZF_COUNTERS(X)                                \
	X(READS, "reads")                             \
	X(READ_BYTES, "read_bytes")                   \
	X(READ_ERRORS, "read_errors")                 \
	X(READAHEAD_REFUSED, "readahead_refused")     \
	X(REQUESTS, "requests")                       \
	X(RETRIES, "retries")                         \
	X(HEDGES, "hedges")                           \
	X(CONNECTIONS, "connections")                 \
	X(HANDSHAKES, "handshakes")                   \
	X(DOWNLOADED_BYTES, "downloaded_bytes")       \
	X(CACHE_HITS, "cache_hits")                   \
	X(CACHE_JOINS, "cache_joins")                 \
	X(CACHE_MISSES, "cache_misses")               \
	X(CACHE_EVICTIONS, "cache_evictions")         \
	X(CHUNKS_DECODED, "chunks_decoded")           \
	X(CHUNKS_ABSENT, "chunks_absent")             \
	X(PREFETCH_CHUNKS, "prefetch_chunks")         \
	X(PREFETCH_USED, "prefetch_used")             \
	X(PREFETCH_WASTED, "prefetch_wasted")         \
	X(SPILL_WRITTEN_BYTES, "spill_written_bytes") \
	X(SPILL_HITS, "spill_hits")                   \
	X(TIER_HITS, "tier_hits")                     \
	X(TIER_READ_BYTES, "tier_read_bytes")         \
	X(TIER_WRITTEN_BYTES, "tier_written_bytes")   \
	X(TIER_WAITS, "tier_waits")                   \
	X(TIER_STALE, "tier_stale")                   \
	X(TIER_UNKEPT, "tier_unkept")                 \
	X(TIER_ERRORS, "tier_errors")                 \
	X(VIEWS, "views")                             \
	X(MEMORY_BYTES, "memory_bytes")               \
	X(MEMORY_LIMIT_BYTES, "memory_limit_bytes")   \
	X(UPTIME_SECONDS, "uptime_seconds")

#define ZF_FIRST_GAUGE ZF_VIEWS /* from here on they are levels, and not sums */

#define ZF_COUNTER_ID(id, key) ZF_##id,
typedef enum { ZF_COUNTERS(ZF_COUNTER_ID) ZF_COUNTER_COUNT } ZfCounter;

typedef struct {
	_Atomic uint64_t values[ZF_COUNTER_COUNT];
} ZfStats;

static inline void zf_stats_add(ZfStats *stats, ZfCounter counter, uint64_t amount)
{
	atomic_fetch_add_explicit(&stats->values[counter], amount, memory_order_relaxed);
}

static inline void zf_stats_set(ZfStats *stats, ZfCounter counter, uint64_t value)
{
	atomic_store_explicit(&stats->values[counter], value, memory_order_relaxed);
}

/* Those that each dataset has of its own. They leave out metadata. */
typedef struct {
	_Atomic uint64_t read_bytes, read_errors, downloaded_bytes;
} ZfDatasetStats;

/* The members of `tables` follow the counters. */
char *zf_stats_to_json(ZfStats *stats, const cJSON *tables);

/* Appends Prometheus's text format. `labels` is as that has them between the braces. */
void zf_stats_to_metrics(ZfStats *stats, const char *labels, GString *out);
