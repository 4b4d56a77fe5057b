#include "zarrfs/cli/commands.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"
#include "zarrfs/cli/output_file.h"
#include "zarrfs/cli/progress_bar.h"
#include "zarrfs/cli/session.h"
#include "zarrfs/tree/export.h"

#define BEST_DEFLATION 1032 /* to one */

/* What compression will save is not known, so that is refused only where it cannot save enough. */
static bool check_room(const ZfOptions *options, uint64_t size, uint64_t room, ZfLog *log,
                       GError **error)
{
	g_autofree char *needed = zf_format_size(size), *left = zf_format_size(room);
	g_autofree char *message =
	        g_strdup_printf("%s would take %s%s, and %s is free", options->output, needed,
	                        options->deflate_level ? " uncompressed" : "", left);

	if (size / (options->deflate_level ? BEST_DEFLATION : 1) > room)
		return zf_fail(error, FAILED, "%s; select less", message);
	if (size > room)
		zf_log(log, ZF_LOG_WARNING, "%s", message);
	return true;
}

bool zf_run_export(const ZfOptions *options, GError **error)
{
	bool is_classic = options->wants_classic || options->tree.view.classic;

	if (is_classic && options->deflate_level)
		return zf_fail(
		        error, USAGE,
		        "the classic format has no compression; give --classic or --deflate");

	g_autoptr(ZfOutputFile) output =
	        zf_output_file_new(options->output, options->overwrite, error);
	g_auto(ZfSession) session = { 0 };

	if (!output || !zf_session_open(&session, options, error))
		return false;

	g_autoptr(ZfExport) export =
	        zf_export_new(session.tree, is_classic, (int)options->deflate_level, error);
	ZfProgressBar bar = { .stats = &session.stats, .started = g_get_monotonic_time() };

	if (!export || !check_room(options, zf_export_size(export), zf_output_file_room(output),
	                           session.services.log, error))
		return false;

	bool ok = zf_export_write(export, zf_output_file_descriptor(output), zf_progress_bar_show,
	                          &bar, error);

	zf_progress_bar_end(&bar);
	g_prefix_error(error, "%s was not written: ", options->output);
	return ok && zf_output_file_commit(output, error);
}
