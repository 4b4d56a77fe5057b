#include "zarrfs/tree/reports.h"

static char *write_errors(ZfTree *tree, ZfPlace *top)
{
	return zf_log_recent_errors(tree->services.log);
}

static char *write_notes(ZfTree *tree, ZfPlace *top)
{
	return g_strdup(top->generation->notes);
}

static char *write_stats(ZfTree *tree, ZfPlace *top)
{
	zf_stats_set(tree->services.stats, ZF_UPTIME_SECONDS,
	             (g_get_monotonic_time() - tree->opened_at) / G_TIME_SPAN_SECOND);
	return zf_stats_to_json(tree->services.stats);
}

const ZfReport *zf_report_at(uint64_t index)
{
	static const ZfReport reports[] = {
		{ "errors", write_errors },
		{ "notes.txt", write_notes },
		{ "stats.json", write_stats },
	};

	return index < G_N_ELEMENTS(reports) ? &reports[index] : NULL;
}
