#include "zarrfs/cli/commands.h"

#include <errno.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/machine.h"
#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/mounted.h"
#include "zarrfs/cli/table.h"

#define CLEAR_SCREEN "\033[H\033[2J"

/* A row shows a counter, and either its rate or its share of the sum of some others. */
static const struct {
	const char *label;
	const char *key, *whole[3];
} rows[] = {
	{ "Read", "read_bytes" },
	{ "Downloaded", "downloaded_bytes" },
	{ "Requests", "requests" },
	{ "Retries", "retries", { "requests" } },
	{ "Hedges for late requests", "hedges", { "requests" } },
	{ "Connections opened", "connections", { "requests" } },
	{ "TLS handshakes", "handshakes", { "requests" } },
	{ "Failed reads", "read_errors" },
	{ "Chunks found in memory", "cache_hits", { "cache_hits", "cache_joins", "cache_misses" } },
	{ "Chunks already on their way",
	  "cache_joins",
	  { "cache_hits", "cache_joins", "cache_misses" } },
	{ "Chunks prefetched", "prefetch_chunks" },
	{ "Prefetched and used", "prefetch_used", { "prefetch_chunks" } },
	{ "Prefetched and wasted", "prefetch_wasted", { "prefetch_chunks" } },
	{ "From the disk cache or pool", "tier_read_bytes" },
	{ "Spilled", "spill_written_bytes" },
	{ "Memory", "memory_bytes", { "memory_limit_bytes" } },
};

static cJSON *read_counters(const char *mountpoint, GError **error)
{
	g_autofree char *path = g_build_filename(mountpoint, ".zarrfs", "stats.json", NULL);
	g_autofree char *text = zf_read_report(path, NULL);
	cJSON *json = text ? zf_json_parse(text, strlen(text), NULL) : NULL;

	return json ? json
	            : zf_fail_null(
	                      error, FAILED,
	                      access(path, R_OK) != 0 && errno == ENOTCONN
	                              ? "the daemon of %s has ended; clear the dead mount with \"fusermount3 -u\""
	                              : "%s is not a zarrfs mount that you can read",
	                      mountpoint);
}

static char *format(uint64_t amount, const char *key)
{
	return zf_format_amount(amount, g_str_has_suffix(key, "_bytes"));
}

/* Rates are those in the `period` since `before`, or since the mount began. */
static void print_table(const cJSON *now, const cJSON *before, gint64 period)
{
	double age = (double)MAX(zf_json_get_count(now, "uptime_seconds"), 1);
	double seconds = before ? (double)period / G_TIME_SPAN_SECOND : age;
	g_autofree char *uptime = zf_format_seconds(age);
	g_autofree char *heading = g_strconcat("<Mounted for ", uptime, NULL);
	g_autoptr(ZfTable) table = zf_table_new(heading, ">Total", ">Share",
	                                        before ? ">A second, now" : ">A second", NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
		uint64_t value = zf_json_get_count(now, rows[i].key), whole = 0;
		uint64_t earlier = before ? zf_json_get_count(before, rows[i].key) : 0;
		double rate = (double)(value - MIN(value, earlier)) / seconds;

		for (size_t part = 0; part < G_N_ELEMENTS(rows[i].whole) && rows[i].whole[part];
		     part++)
			whole += zf_json_get_count(now, rows[i].whole[part]);
		zf_table_add(table, "%s", rows[i].label);
		zf_table_take(table, format(value, rows[i].key));
		zf_table_take(table,
		              whole ? g_strdup_printf("%.1f%%", 100 * (double)value / (double)whole)
		                    : g_strdup(""));
		zf_table_take(table, rows[i].whole[0] ? g_strdup("")
		                                      : format((uint64_t)rate, rows[i].key));
	}
	zf_table_print(table);
}

static int compare_downloads(const void *a, const void *b)
{
	return ZF_ORDER(zf_json_get_count(*(cJSON *const *)b, "downloaded_bytes"),
	                zf_json_get_count(*(cJSON *const *)a, "downloaded_bytes"));
}

/* Users come by what they have downloaded, the most first. */
static void print_each(const cJSON *all, bool are_users)
{
	static const char *const keys[] = { "read_bytes", "downloaded_bytes", "read_errors" };
	g_autoptr(ZfTable) table = zf_table_new(are_users ? "<User" : "<Dataset", ">Read",
	                                        ">Downloaded", ">Failed reads", NULL);
	g_autoptr(GPtrArray) rows_shown = g_ptr_array_new();
	cJSON *item;

	cJSON_ArrayForEach (item, all)
		g_ptr_array_add(rows_shown, item);
	if (rows_shown->len == 0)
		return;
	if (are_users)
		g_ptr_array_sort(rows_shown, compare_downloads);
	ZF_EACH (cJSON, row, rows_shown) {
		zf_table_take(table, are_users
		                             ? zf_user_name(g_ascii_strtoull(row->string, NULL, 10))
		                             : g_strdup(row->string));
		for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
			zf_table_take(table, format(zf_json_get_count(row, keys[i]), keys[i]));
	}
	putchar('\n');
	zf_table_print(table);
}

static void print_reading(const ZfOptions *options, const cJSON *now, const cJSON *before,
                          gint64 period)
{
	if (options->json) {
		zf_print_json(now);
		return;
	}
	if (options->watch)
		fputs(zf_output_is_terminal() ? CLEAR_SCREEN : before ? "\n" : "", stdout);
	print_table(now, before, period);
	print_each(zf_json_get(now, "datasets"), false);
	print_each(zf_json_get(now, "users"), true);
}

/* Watching ends with the mount. */
bool zf_run_stats(const ZfOptions *options, GError **error)
{
	g_autoptr(cJSON) now = read_counters(options->mountpoint, error);
	gint64 read_at = g_get_monotonic_time();

	if (!now)
		return false;
	print_reading(options, now, NULL, 0);
	while (options->watch && fflush(stdout) == 0) {
		g_autoptr(cJSON) before = now;
		gint64 since = read_at;

		g_usleep(G_TIME_SPAN_SECOND);
		now = read_counters(options->mountpoint, NULL);
		read_at = g_get_monotonic_time();
		if (!now)
			break;
		print_reading(options, now, before, read_at - since);
	}
	return true;
}
