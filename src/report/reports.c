#include "zarrfs/report/reports.h"

#include "zarrfs/export/export.h"
#include "zarrfs/export/warm.h"
#include "zarrfs/report/writers.h"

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

const ZfReport zf_reports[] = {
	[ZF_INFO] = { ".zarrfs-info", .describe = zf_describe_folder },
	[ZF_PLAN] = { ".zarrfs-plan", .describe = zf_plan_folder, .refused = "plans" },
	[ZF_EXPORT] = { ".zarrfs-export", .start = zf_export_start, .refused = "exports" },
	[ZF_WARM] = { ".zarrfs-warm", .start = zf_warm_start },
	{ "errors", write_errors },
	{ "fingerprint", write_fingerprint, .is_of_dataset = true,
	  .size = ZF_FINGERPRINT_LENGTH + 1 },
	{ "metrics", zf_write_metrics },
	{ "notes.txt", write_notes, .is_of_dataset = true },
	{ "stats.json", zf_write_stats },
	{ NULL },
};
