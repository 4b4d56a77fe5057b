#include "zarrfs/tree/reports.h"

#include "zarrfs/tree/inode.h"

static char *write_errors(ZfTree *tree, ZfViewDir *top, bool may_block, GError **error)
{
	return zf_log_recent_errors(tree->services.log);
}

static char *write_notes(ZfTree *tree, ZfViewDir *top, bool may_block, GError **error)
{
	return g_strdup(top->generation->notes);
}

static char *write_fingerprint(ZfTree *tree, ZfViewDir *top, bool may_block, GError **error)
{
	g_autofree char *fingerprint = zf_tree_fingerprint(tree, top, may_block, error);

	return fingerprint ? g_strconcat(fingerprint, "\n", NULL) : NULL;
}

static ZfStats *current_stats(ZfTree *tree)
{
	zf_stats_set(tree->services.stats, ZF_UPTIME_SECONDS,
	             (g_get_monotonic_time() - tree->opened_at) / G_TIME_SPAN_SECOND);
	return tree->services.stats;
}

static char *write_stats(ZfTree *tree, ZfViewDir *top, bool may_block, GError **error)
{
	return zf_stats_to_json(current_stats(tree));
}

static char *write_metrics(ZfTree *tree, ZfViewDir *top, bool may_block, GError **error)
{
	g_autofree char *printable = zf_printable(zf_store_name(tree->store));
	g_autoptr(GString) labels = g_string_new(printable);
	GString *text = g_string_new(NULL);

	g_string_replace(labels, "\\", "\\\\", 0);
	g_string_replace(labels, "\"", "\\\"", 0);
	g_string_append_c(g_string_prepend(labels, "store=\""), '"');
	zf_stats_to_metrics(current_stats(tree), labels->str, text);
	zf_users_to_metrics(tree->services.users, labels->str, text);
	return g_string_free(text, false);
}

const ZfReport *zf_report_of(uint64_t inode)
{
	static const ZfReport reports[] = {
		{ "errors", write_errors },
		{ "fingerprint", write_fingerprint, ZF_FINGERPRINT_LENGTH + 1 },
		{ "metrics", write_metrics },
		{ "notes.txt", write_notes },
		{ "stats.json", write_stats },
	};

	return inode - ZF_FIRST_REPORT_INODE < G_N_ELEMENTS(reports)
	               ? &reports[inode - ZF_FIRST_REPORT_INODE]
	               : NULL;
}
