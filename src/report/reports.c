#include "zarrfs/report/reports.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/report/counters.h"
#include "zarrfs/report/info.h"
#include "zarrfs/report/plan.h"

static char *write_errors(const ZfHandle *handle, ZfCaller caller, GError **error)
{
	g_autofree char *prefix =
	        handle->folder->parent ? zf_tree_prefix(handle->tree, handle->folder) : NULL;

	return zf_log_recent_errors(handle->tree->services.log, handle->user, prefix ? prefix : "");
}

static char *write_notes(const ZfHandle *handle, ZfCaller caller, GError **error)
{
	return g_strdup(handle->dir->generation->notes);
}

static char *write_fingerprint(const ZfHandle *handle, ZfCaller caller, GError **error)
{
	g_autofree char *fingerprint =
	        zf_tree_fingerprint(handle->tree, handle->dir, caller, error);

	return fingerprint ? g_strconcat(fingerprint, "\n", NULL) : NULL;
}

static char *write_stats(const ZfHandle *handle, ZfCaller caller, GError **error)
{
	return zf_counters_to_json(handle->tree, handle->folder, handle->user);
}

static char *write_metrics(const ZfHandle *handle, ZfCaller caller, GError **error)
{
	return zf_counters_to_metrics(handle->tree, handle->folder, handle->user);
}

static char *write_answer(const ZfHandle *handle,
                          cJSON *(*describe)(ZfTree *, ZfViewDir *, uid_t, GError **),
                          ZfCaller caller, GError **error)
{
	if (!caller.may_block)
		return zf_fail_null(error, WOULD_BLOCK, "this has to be worked out first");

	g_autoptr(cJSON) json =
	        describe(handle->tree, handle->dir->split ? handle->dir->parent : handle->dir,
	                 caller.user, error);

	if (!json)
		g_prefix_error(error,
		               "%s%s: ", handle->dir->parent ? handle->dir->options.folder : "",
		               handle->report->name);
	return json ? zf_json_print(json) : NULL;
}

static char *write_info(const ZfHandle *handle, ZfCaller caller, GError **error)
{
	return write_answer(handle, zf_describe_folder, caller, error);
}

/* A plan downloads chunks of its own, outside the cache. */
static cJSON *plan_if_offered(ZfTree *tree, ZfViewDir *dir, uid_t user, GError **error)
{
	if (dir->folder->spec->options->no_views)
		return zf_fail_null(
		        error, FAILED,
		        "a mount with --no-views makes no plans; give the store's address");
	return zf_plan_folder(tree, dir, user, error);
}

static char *write_plan(const ZfHandle *handle, ZfCaller caller, GError **error)
{
	return write_answer(handle, plan_if_offered, caller, error);
}

static const ZfReport listed[] = {
	{ "errors", write_errors },
	{ "fingerprint", write_fingerprint, .is_of_dataset = true, .is_costly = true,
	  .size = ZF_FINGERPRINT_LENGTH + 1 },
	{ "metrics", write_metrics },
	{ "notes.txt", write_notes, .is_of_dataset = true },
	{ "stats.json", write_stats },
	{ NULL },
};

static const ZfReport answers[] = {
	{ ZF_INFO_FILE, write_info, .is_costly = true },
	{ ZF_PLAN_FILE, write_plan, .is_costly = true },
	{ NULL },
};

const ZfReports zf_reports = { .listed = listed, .answers = answers };
