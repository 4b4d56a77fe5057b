#include "zarrfs/cli/commands.h"

#include <errno.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/io.h"
#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/ask.h"
#include "zarrfs/cli/mounted.h"
#include "zarrfs/cli/output_file.h"
#include "zarrfs/dataset/notes.h"
#include "zarrfs/export/export.h"

#define BEST_DEFLATION 1032 /* to one */

/* What compression will save is not known, so that is refused only where it cannot save enough. */
static bool check_room(const ZfOptions *options, bool is_compressed, uint64_t size, uint64_t room,
                       ZfLog *log, GError **error)
{
	g_autofree char *needed = zf_format_size(size), *left = zf_format_size(room);
	g_autofree char *message =
	        g_strdup_printf("%s would take %s%s, and %s is free", options->output, needed,
	                        is_compressed ? " uncompressed" : "", left);

	if (size / (is_compressed ? BEST_DEFLATION : 1) > room)
		return zf_fail(error, FAILED, "%s; select less", message);
	if (size > room)
		zf_log(log, ZF_LOG_WARNING, "%s", message);
	return true;
}

/* The mount has logged its own when it started, perhaps where this user never sees them. */
static bool repeat_warnings(const ZfOptions *options, ZfLog *log, GError **error)
{
	g_autoptr(cJSON) arguments = cJSON_CreateObject();

	cJSON_AddTrueToObject(arguments, ZF_BRIEF);

	g_autoptr(cJSON) info = zf_ask(options, ZF_INFO, arguments, error);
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

static bool write_files(const ZfOperation *operation, void *output, GError **error)
{
	ZfExportedFile file;

	for (const char *at = operation->output, *end = at + operation->progress.size; at < end;
	     at += file.path_size + file.size) {
		memcpy(&file, at, sizeof file);
		at += sizeof file;
		if (!zf_output_file_add(output, at, at + file.path_size, file.size, error))
			return false;
	}
	return true;
}

/* The address may name one of a mount's files, for its format and its chunks. */
static bool export_to(ZfOutputFile *output, const ZfOptions *options, ZfExportFormat format,
                      bool is_classic, GError **error)
{
	const char *address = options->addresses->pdata[0];
	bool is_mounted = zf_names_mounted_folder(options);
	g_autofree char *named = is_mounted && g_file_test(address, G_FILE_TEST_IS_REGULAR)
	                                 ? g_path_get_basename(address)
	                                 : NULL;
	g_autoptr(cJSON) arguments = zf_export_arguments(format, is_classic ? "classic.nc" : named,
	                                                 options->deflate_level);
	g_autoptr(ZfLog) log = zf_log_new(options->log_level, options->log_file, error);
	g_auto(ZfRunner) runner = { 0 };

	if (!log || (is_mounted && !repeat_warnings(options, log, error)) ||
	    !zf_runner_start(&runner, options, ZF_EXPORT, arguments, error) ||
	    !check_room(options, options->deflate_level || format == ZF_TO_ZARR,
	                runner.operation->progress.total, zf_output_file_room(output), log, error))
		return false;

	bool ok = zf_runner_run(&runner, format == ZF_TO_CSV ? "rows" : NULL,
	                        format == ZF_TO_ZARR ? write_files : write_output, output, error);

	g_prefix_error(error, "%s was not written: ", options->output);
	return ok;
}

static bool choose_format(const char *path, ZfExportFormat *format, GError **error)
{
	static const struct {
		const char *names, *command;
	} unwritten[] = {
		{ "\\.(tiff?|gtiff|cog|png|jpe?g|jp2|asc|img|vrt|gpkg|xyz)$",
		  "gdal_translate part.nc" },
		{ "\\.(gri?b[12]?|gb2)$", "cdo -f grb2 copy part.nc" },
		{ "\\.(tsv|txt|xlsx?|ods|parquet|json|geojson|shp)$",
		  "ogr2ogr, or a spreadsheet, on part.csv" },
		{ "\\.(zip|gz|bz2|xz|zst|tar|tgz)$", "that format's own program on part.nc" },
	};

	*format = zf_matches("\\.csv$", path)      ? ZF_TO_CSV
	          : zf_matches("\\.zarr/*$", path) ? ZF_TO_ZARR
	                                           : ZF_TO_NETCDF;
	for (size_t i = 0; i < G_N_ELEMENTS(unwritten); i++)
		if (zf_matches(unwritten[i].names, path))
			return zf_fail(
			        error, USAGE,
			        "export writes .nc, .csv and .zarr; for %s, export one of those, and then run %s",
			        strrchr(path, '.'), unwritten[i].command);
	return true;
}

static bool check_options(const ZfOptions *options, ZfExportFormat format, bool is_classic,
                          GError **error)
{
	bool has_shapes = zf_shapes_are_chosen(&options->dataset.view.shapes);

	if (is_classic && format != ZF_TO_NETCDF)
		return zf_fail(error, USAGE, "--classic is for a netCDF file");
	if (is_classic && has_shapes)
		return zf_fail(error, USAGE,
		               "the classic format has no chunks; give --classic or their shape");
	if (format == ZF_TO_CSV &&
	    (has_shapes || options->deflate_level || options->dataset.view.cf.as_stored))
		return zf_fail(
		        error, USAGE,
		        "a table has unpacked values, and takes no --chunks, --deflate or --as-stored");
	return !options->dataset.view.zarr_format || format == ZF_TO_ZARR ||
	       zf_fail(error, USAGE, "this writes %s, and takes no --zarr-format",
	               format == ZF_TO_CSV ? "a table" : "netCDF");
}

bool zf_run_export(const ZfOptions *options, GError **error)
{
	bool is_classic = options->wants_classic || options->dataset.view.classic;
	g_auto(ZfOutputFile) output = { 0 };
	ZfExportFormat format;

	return choose_format(options->output, &format, error) &&
	       check_options(options, format, is_classic, error) &&
	       zf_output_file_open(&output, options->output, options->overwrite,
	                           format == ZF_TO_ZARR, error) &&
	       export_to(&output, options, format, is_classic, error) &&
	       zf_output_file_commit(&output, error);
}
