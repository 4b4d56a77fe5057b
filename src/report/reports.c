#include "zarrfs/report/reports.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/export/export.h"
#include "zarrfs/export/pipe.h"
#include "zarrfs/export/warm.h"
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

/* `refused` names the answers, if a mount with --no-views does not give them. */
static bool take_question(ZfQuestion *question, const ZfHandle *handle, ZfCaller caller,
                          const char *refused, GError **error)
{
	ZfViewDir *dir = handle->dir;

	if (refused && handle->folder->spec->options->no_views)
		return zf_fail(error, FAILED,
		               "a mount with --no-views makes no %s; give the store's address",
		               refused);
	if (!caller.may_block)
		return zf_fail(error, WOULD_BLOCK, "this has to be worked out first");
	*question = (ZfQuestion){ .tree = handle->tree,
		                  .dir = dir->split ? dir->parent : dir,
		                  .user = caller.user,
		                  .arguments = dir->arguments };
	return true;
}

static char *write_info(const ZfHandle *handle, ZfCaller caller, GError **error)
{
	ZfQuestion question;
	g_autoptr(cJSON) json = take_question(&question, handle, caller, NULL, error)
	                                ? zf_describe_folder(&question, error)
	                                : NULL;

	return json ? zf_json_print(json) : NULL;
}

static char *write_plan(const ZfHandle *handle, ZfCaller caller, GError **error)
{
	ZfQuestion question;
	g_autoptr(cJSON) json = take_question(&question, handle, caller, "plans", error)
	                                ? zf_plan_folder(&question, error)
	                                : NULL;

	return json ? zf_json_print(json) : NULL;
}

static ZfPipe *open_export(const ZfHandle *handle, ZfCaller caller, GError **error)
{
	ZfQuestion question;

	return take_question(&question, handle, caller, "exports", error)
	               ? zf_pipe_from(zf_export_start(&question, error))
	               : NULL;
}

static ZfPipe *open_warm(const ZfHandle *handle, ZfCaller caller, GError **error)
{
	ZfQuestion question;

	return take_question(&question, handle, caller, NULL, error)
	               ? zf_pipe_from(zf_warm_start(&question, error))
	               : NULL;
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
	{ ZF_EXPORT_FILE, .open = open_export, .is_costly = true },
	{ ZF_WARM_FILE, .open = open_warm, .is_costly = true },
	{ NULL },
};

const ZfReports zf_reports = { .listed = listed, .answers = answers };
