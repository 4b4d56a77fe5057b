#include "zarrfs/cli/commands.h"

#include <errno.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/io.h"
#include "zarrfs/base/units.h"
#include "zarrfs/cli/ask.h"
#include "zarrfs/cli/mounted.h"
#include "zarrfs/cli/output_file.h"
#include "zarrfs/dataset/notes.h"
#include "zarrfs/export/export.h"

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

/* The mount has logged its own when it started, perhaps where this user never sees them. */
static bool repeat_warnings(const ZfOptions *options, ZfLog *log, GError **error)
{
	g_autoptr(cJSON) info = zf_ask(options, ZF_INFO, NULL, error);
	g_autoptr(GPtrArray) lines = g_ptr_array_new();
	const cJSON *warnings = zf_json_get(info, "warnings"), *warning;

	cJSON_ArrayForEach (warning, warnings)
		g_ptr_array_add(lines, warning->valuestring);
	zf_log_warnings(lines, lines->len, log, "");
	return info != NULL;
}

static bool write_output(const ZfOperation *operation, void *output, GError **error)
{
	return zf_write_at(((ZfOutputFile *)output)->descriptor, operation->output,
	                   operation->progress.size, operation->progress.offset) ||
	       zf_fail(error, FAILED, "cannot write: %s", g_strerror(errno));
}

/* The address may name one of a mount's files, for its format and its chunks. */
static bool export_to(ZfOutputFile *output, const ZfOptions *options, bool is_classic,
                      GError **error)
{
	const char *address = options->addresses->pdata[0];
	bool is_mounted = zf_names_mounted_folder(options);
	g_autofree char *named = is_mounted && g_file_test(address, G_FILE_TEST_IS_REGULAR)
	                                 ? g_path_get_basename(address)
	                                 : NULL;
	g_autoptr(cJSON) arguments =
	        zf_export_arguments(is_classic ? "classic.nc" : named, options->deflate_level);
	g_autoptr(ZfLog) log = zf_log_new(options->log_level, options->log_file, error);
	g_auto(ZfRunner) runner = { 0 };

	if (!log || (is_mounted && !repeat_warnings(options, log, error)) ||
	    !zf_runner_start(&runner, options, ZF_EXPORT, arguments, error) ||
	    !check_room(options, runner.operation->progress.total, zf_output_file_room(output), log,
	                error))
		return false;

	bool ok = zf_runner_run(&runner, NULL, write_output, output, error);

	g_prefix_error(error, "%s was not written: ", options->output);
	return ok;
}

bool zf_run_export(const ZfOptions *options, GError **error)
{
	bool is_classic = options->wants_classic || options->dataset.view.classic;
	g_auto(ZfOutputFile) output = { 0 };

	if (is_classic && zf_shapes_are_chosen(&options->dataset.view.shapes))
		return zf_fail(error, USAGE,
		               "the classic format has no chunks; give --classic or their shape");
	if (options->dataset.view.zarr_format)
		return zf_fail(error, USAGE, "this writes netCDF, and takes no --zarr-format");
	return zf_output_file_open(&output, options->output, options->overwrite, error) &&
	       export_to(&output, options, is_classic, error) &&
	       zf_output_file_commit(&output, error);
}
