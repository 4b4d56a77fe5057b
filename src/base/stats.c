#include "zarrfs/base/stats.h"

#include <inttypes.h>

#define COUNTER_KEY(id, key) key,
static const char *const keys[] = { ZF_COUNTERS(COUNTER_KEY) };

char *zf_stats_to_json(ZfStats *stats, const cJSON *tables)
{
	GString *json = g_string_new("{");

	for (size_t i = 0; i < ZF_COUNTER_COUNT; i++)
		g_string_append_printf(json, "%s\n  \"%s\": %" PRIu64, i ? "," : "", keys[i],
		                       atomic_load(&stats->values[i]));
	for (const cJSON *table = tables->child; table; table = table->next) {
		g_autofree char *text = zf_json_print(table);

		g_string_append_printf(json, ",\n  \"%s\": %s", table->string, text);
	}
	g_string_append(json, "\n}\n");
	return g_string_free(json, FALSE);
}

void zf_stats_to_metrics(ZfStats *stats, const char *labels, GString *out)
{
	for (size_t i = 0; i < ZF_COUNTER_COUNT; i++) {
		g_autofree char *name =
		        g_strconcat("zarrfs_", keys[i], i < ZF_FIRST_GAUGE ? "_total" : "", NULL);

		g_string_append_printf(out, "# TYPE %s %s\n%s{%s} %" PRIu64 "\n", name,
		                       i < ZF_FIRST_GAUGE ? "counter" : "gauge", name, labels,
		                       atomic_load(&stats->values[i]));
	}
}
