#include "zarrfs/tree/reports.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/tree/info.h"
#include "zarrfs/tree/plan.h"

static char *write_errors(const ZfHandle *handle, bool may_block, GError **error)
{
	return zf_log_recent_errors(handle->tree->services.log, handle->user);
}

static char *write_notes(const ZfHandle *handle, bool may_block, GError **error)
{
	return g_strdup(handle->dir->generation->notes);
}

static char *write_fingerprint(const ZfHandle *handle, bool may_block, GError **error)
{
	g_autofree char *fingerprint =
	        zf_tree_fingerprint(handle->tree, handle->dir, may_block, error);

	return fingerprint ? g_strconcat(fingerprint, "\n", NULL) : NULL;
}

static ZfStats *current_stats(ZfTree *tree)
{
	zf_stats_set(tree->services.stats, ZF_UPTIME_SECONDS,
	             (g_get_monotonic_time() - tree->opened_at) / G_TIME_SPAN_SECOND);
	return tree->services.stats;
}

static char *write_stats(const ZfHandle *handle, bool may_block, GError **error)
{
	return zf_stats_to_json(current_stats(handle->tree));
}

static char *write_metrics(const ZfHandle *handle, bool may_block, GError **error)
{
	ZfTree *tree = handle->tree;
	g_autofree char *printable = zf_printable(zf_store_name(tree->origin.store));
	g_autoptr(GString) labels = g_string_new(printable);
	GString *text = g_string_new(NULL);

	g_string_replace(labels, "\\", "\\\\", 0);
	g_string_replace(labels, "\"", "\\\"", 0);
	g_string_append_c(g_string_prepend(labels, "store=\""), '"');
	zf_stats_to_metrics(current_stats(tree), labels->str, text);
	zf_users_to_metrics(tree->services.users, labels->str, text);
	return g_string_free(text, false);
}

static char *write_answer(const ZfHandle *handle,
                          cJSON *(*describe)(ZfTree *, ZfViewDir *, GError **), bool may_block,
                          GError **error)
{
	if (!may_block)
		return zf_fail_null(error, WOULD_BLOCK, "this has to be worked out first");

	g_autoptr(cJSON) json = describe(
	        handle->tree, handle->dir->split ? handle->dir->parent : handle->dir, error);

	if (!json)
		g_prefix_error(error,
		               "%s%s: ", handle->dir->parent ? handle->dir->options.folder : "",
		               zf_report_of(handle->inode)->name);
	return json ? zf_json_print(json) : NULL;
}

static char *write_info(const ZfHandle *handle, bool may_block, GError **error)
{
	return write_answer(handle, zf_describe_folder, may_block, error);
}

static char *write_plan(const ZfHandle *handle, bool may_block, GError **error)
{
	return write_answer(handle, zf_plan_folder, may_block, error);
}

static const ZfReport answers[] = {
	{ ZF_INFO_FILE, write_info, .is_dear = true },
	{ ZF_PLAN_FILE, write_plan, .is_dear = true },
};

uint64_t zf_find_answer(const ZfViewDir *dir, const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(answers); i++)
		if (zf_is(name, answers[i].name))
			return zf_inode(dir->number, ZF_ANSWER_SLOT, i);
	return 0;
}

const ZfReport *zf_report_of(uint64_t inode)
{
	static const ZfReport reports[] = {
		{ "errors", write_errors },
		{ "fingerprint", write_fingerprint, .is_dear = true,
		  .size = ZF_FINGERPRINT_LENGTH + 1 },
		{ "metrics", write_metrics },
		{ "notes.txt", write_notes },
		{ "stats.json", write_stats },
	};

	if (zf_inode_slot(inode) == ZF_ANSWER_SLOT)
		return zf_inode_entry(inode) < G_N_ELEMENTS(answers)
		               ? &answers[zf_inode_entry(inode)]
		               : NULL;
	return inode - ZF_FIRST_REPORT_INODE < G_N_ELEMENTS(reports)
	               ? &reports[inode - ZF_FIRST_REPORT_INODE]
	               : NULL;
}
