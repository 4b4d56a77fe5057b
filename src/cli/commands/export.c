#include "zarrfs/cli/commands.h"

#include <sys/stat.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/units.h"
#include "zarrfs/cli/mounted_file.h"
#include "zarrfs/cli/output_file.h"
#include "zarrfs/cli/progress_bar.h"
#include "zarrfs/cli/session.h"
#include "zarrfs/dataset/notes.h"
#include "zarrfs/export/export.h"
#include "zarrfs/report/reports.h"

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

static bool export_from_stores(const ZfOptions *options, bool is_classic,
                               const ZfOutputFile *output, GError **error)
{
	g_auto(ZfSession) session = { 0 };

	if (!zf_session_open(&session, options, error))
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
	return ok;
}

static bool check_no_groups(const cJSON *info, GError **error)
{
	const cJSON *variables = zf_json_get(info, "variables"), *variable;

	cJSON_ArrayForEach (variable, variables)
		if (strchr(zf_json_get_string(variable, "name"), '/'))
			return zf_fail(
			        error, USAGE,
			        "the classic format has no groups, and would lose %s; choose --group or --vars",
			        zf_json_get_string(variable, "name"));
	return true;
}

/* The mount has logged its own when it started, perhaps where this user never sees them. */
static bool examine_folder(const ZfOptions *options, bool is_classic, ZfLog *log, GError **error)
{
	g_autoptr(cJSON) info = zf_ask_mount(options->addresses->pdata[0], options->folders->str,
	                                     ZF_INFO_FILE, error);
	g_auto(ZfNoteList) notes = { .lines = g_ptr_array_new() };
	const cJSON *warnings = zf_json_get(info, "warnings"), *warning;

	cJSON_ArrayForEach (warning, warnings)
		g_ptr_array_add(notes.lines, warning->valuestring);
	notes.warning_count = notes.lines->len;
	zf_log_warnings(&notes, log, "");
	return info && (!is_classic || check_no_groups(info, error));
}

static bool export_from_mount(const ZfOptions *options, bool is_classic, const ZfOutputFile *output,
                              GError **error)
{
	static const char *const classic[] = { "classic.nc", NULL },
	                         *const shaped[] = { "data.nc", NULL },
	                         *const any[] = { "maps.nc", "data.nc", "native.nc", "series.nc",
		                                  NULL };
	bool has_shapes = zf_shapes_are_chosen(&options->dataset.view.shapes);

	if (options->deflate_level)
		return zf_fail(
		        error, USAGE,
		        "--deflate needs the store's address; from a mount, use \"nccopy -d LEVEL\"");

	g_autoptr(ZfLog) log = zf_log_new(options->log_level, options->log_file, error);
	g_autofree char *path = log && examine_folder(options, is_classic, log, error)
	                                ? zf_find_mounted_file(options,
	                                                       is_classic   ? classic
	                                                       : has_shapes ? shaped
	                                                                    : any,
	                                                       error)
	                                : NULL;
	ZfProgressBar bar = { .started = g_get_monotonic_time() };
	struct stat status;

	if (!path ||
	    (stat(path, &status) == 0 &&
	     !check_room(options, status.st_size, zf_output_file_room(output), log, error)))
		return false;

	bool ok = zf_copy_mounted_file(path, zf_output_file_descriptor(output),
	                               zf_progress_bar_show, &bar, error);

	zf_progress_bar_end(&bar);
	g_prefix_error(error, "%s was not written: ", options->output);
	return ok;
}

bool zf_run_export(const ZfOptions *options, GError **error)
{
	bool is_classic = options->wants_classic || options->dataset.view.classic;

	if (is_classic && options->deflate_level)
		return zf_fail(
		        error, USAGE,
		        "the classic format has no compression; give --classic or --deflate");
	if (is_classic && zf_shapes_are_chosen(&options->dataset.view.shapes))
		return zf_fail(error, USAGE,
		               "the classic format has no chunks; give --classic or their shape");
	if (options->dataset.view.zarr_format)
		return zf_fail(error, USAGE, "this writes netCDF, and takes no --zarr-format");

	g_autoptr(ZfOutputFile) output =
	        zf_output_file_new(options->output, options->overwrite, error);

	return output &&
	       (zf_names_mounted_folder(options) ? export_from_mount : export_from_stores)(
	               options, is_classic, output, error) &&
	       zf_output_file_commit(output, error);
}
