#include "zarrfs/cli/commands.h"

#include <errno.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"
#include "zarrfs/cli/mounted.h"
#include "zarrfs/cli/table.h"

#define CLEAR_SCREEN "\033[H\033[2J"

typedef struct {
	cJSON *json;
	ZfStats stats;
	gint64 taken_at;
} Reading;

/* A row shows a counter, and either its rate or its share of the sum of some others. */
static const struct {
	const char *label;
	ZfCounter counter;
	bool is_size;
	ZfCounter whole[3];
} rows[] = {
	{ "Read", ZF_READ_BYTES, true },
	{ "Downloaded", ZF_DOWNLOADED_BYTES, true },
	{ "Requests", ZF_REQUESTS },
	{ "Retries", ZF_RETRIES, .whole = { ZF_REQUESTS } },
	{ "Hedges for late requests", ZF_HEDGES, .whole = { ZF_REQUESTS } },
	{ "Connections opened", ZF_CONNECTIONS, .whole = { ZF_REQUESTS } },
	{ "TLS handshakes", ZF_HANDSHAKES, .whole = { ZF_REQUESTS } },
	{ "Failed reads", ZF_READ_ERRORS },
	{ "Chunks found in memory", ZF_CACHE_HITS,
	  .whole = { ZF_CACHE_HITS, ZF_CACHE_JOINS, ZF_CACHE_MISSES } },
	{ "Chunks already on their way", ZF_CACHE_JOINS,
	  .whole = { ZF_CACHE_HITS, ZF_CACHE_JOINS, ZF_CACHE_MISSES } },
	{ "Chunks prefetched", ZF_PREFETCH_CHUNKS },
	{ "Prefetched and used", ZF_PREFETCH_USED, .whole = { ZF_PREFETCH_CHUNKS } },
	{ "Prefetched and wasted", ZF_PREFETCH_WASTED, .whole = { ZF_PREFETCH_CHUNKS } },
	{ "From the disk cache or pool", ZF_TIER_READ_BYTES, true },
	{ "Spilled", ZF_SPILL_WRITTEN_BYTES, true },
	{ "Memory", ZF_MEMORY_BYTES, true, { ZF_MEMORY_LIMIT_BYTES } },
};

G_STATIC_ASSERT(ZF_READS == 0); /* which is in no whole, and so can end the list */

static bool take_reading(const char *mountpoint, Reading *reading, GError **error)
{
	g_autofree char *path = g_build_filename(mountpoint, ".zarrfs", "stats.json", NULL);
	g_autofree char *text = zf_read_report(path, NULL);

	reading->taken_at = g_get_monotonic_time();
	cJSON_Delete(reading->json);
	reading->json = text ? zf_json_parse(text, strlen(text), NULL) : NULL;
	zf_stats_from_json(&reading->stats, reading->json);
	return reading->json ||
	       zf_fail(error, FAILED,
	               access(path, R_OK) != 0 && errno == ENOTCONN
	                       ? "the daemon of %s has ended; clear the dead mount with \"fusermount3 -u\""
	                       : "%s is not a zarrfs mount that you can read",
	               mountpoint);
}

/* Rates are those since `before`, or since the mount began. */
static void print_table(Reading *now, Reading *before)
{
	_Atomic uint64_t *values = now->stats.values;
	double seconds = before ? (double)(now->taken_at - before->taken_at) / G_TIME_SPAN_SECOND
	                        : (double)MAX(values[ZF_UPTIME_SECONDS], 1);
	g_autofree char *uptime = zf_format_seconds((double)MAX(values[ZF_UPTIME_SECONDS], 1));
	g_autofree char *heading = g_strconcat("<Mounted for ", uptime, NULL);
	g_autoptr(ZfTable) table = zf_table_new(heading, ">Total", ">Share",
	                                        before ? ">A second, now" : ">A second", NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		uint64_t value = values[rows[i].counter], whole = 0;
		uint64_t growth =
		        value - MIN(value, before ? before->stats.values[rows[i].counter] : 0);

		for (size_t part = 0; part < G_N_ELEMENTS(rows[i].whole) && rows[i].whole[part];
		     part++)
			whole += values[rows[i].whole[part]];
		zf_table_add(table, "%s", rows[i].label);
		zf_table_take(table, zf_format_amount(value, rows[i].is_size));
		zf_table_take(table,
		              whole ? g_strdup_printf("%.1f%%", 100 * (double)value / (double)whole)
		                    : g_strdup(""));
		zf_table_take(table,
		              rows[i].whole[0]
		                      ? g_strdup("")
		                      : zf_format_amount((uint64_t)((double)growth / seconds),
		                                         rows[i].is_size));
	}
	zf_table_print(table);
}

static void print_datasets(const cJSON *datasets)
{
	static const char *const keys[] = { "read_bytes", "downloaded_bytes", "read_errors" };
	g_autoptr(ZfTable) table =
	        zf_table_new("<Dataset", ">Read", ">Downloaded", ">Failed reads", NULL);
	const cJSON *dataset;

	cJSON_ArrayForEach (dataset, datasets) {
		zf_table_add(table, "%s", dataset->string);
		for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
			zf_table_take(table, zf_format_amount(zf_json_get_count(dataset, keys[i]),
			                                      g_str_has_suffix(keys[i], "_bytes")));
	}
	putchar('\n');
	zf_table_print(table);
}

static void print_reading(const ZfOptions *options, Reading *now, Reading *before)
{
	const cJSON *datasets = zf_json_get(now->json, "datasets");

	if (options->json) {
		zf_print_json(now->json);
		return;
	}
	if (options->watch)
		fputs(zf_output_is_terminal() ? CLEAR_SCREEN : before ? "\n" : "", stdout);
	print_table(now, before);
	if (datasets && datasets->child)
		print_datasets(datasets);
}

/* Watching ends with the mount. */
bool zf_run_stats(const ZfOptions *options, GError **error)
{
	Reading readings[2] = { 0 };

	if (!take_reading(options->mountpoint, &readings[0], error))
		return false;
	print_reading(options, &readings[0], NULL);
	for (size_t n = 1; options->watch && fflush(stdout) == 0; n++) {
		g_usleep(G_TIME_SPAN_SECOND);
		if (!take_reading(options->mountpoint, &readings[n % 2], NULL))
			break;
		print_reading(options, &readings[n % 2], &readings[1 - n % 2]);
	}
	cJSON_Delete(readings[0].json);
	cJSON_Delete(readings[1].json);
	return true;
}
