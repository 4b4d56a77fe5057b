#include "zarrfs/base/stats.h"

#include <glib.h>
#include <inttypes.h>

#define COUNTER_KEY(id, key) key,
static const char *const keys[] = { ZF_COUNTERS(COUNTER_KEY) };

char *zf_stats_to_json(ZfStats *stats)
{
	GString *json = g_string_new("{");

	for (size_t i = 0; i < ZF_COUNTER_COUNT; i++)
		g_string_append_printf(json, "%s\n  \"%s\": %" PRIu64, i ? "," : "", keys[i],
		                       atomic_load(&stats->values[i]));
	g_string_append(json, "\n}\n");
	return g_string_free(json, FALSE);
}
