#include "zarrfs/cli/mounted.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/quote.h"
#include "zarrfs/base/suggest.h"
#include "zarrfs/base/util.h"
#include "zarrfs/fuse/failures.h"

#ifndef FUSE_SUPER_MAGIC /* before Linux 5.17 */
#define FUSE_SUPER_MAGIC 0x65735546
#endif

#define ERRORS ZF_CONTROL_FOLDER "/errors"

/* The real path of its last folder that exists, or NULL. `rest` gets the next name, if any. */
static char *walk_along(const char *path, char **rest)
{
	g_auto(GStrv) names = g_strsplit(path, "/", -1);
	g_autoptr(GString) known = g_string_new(*path == '/' ? "/" : "./");
	char **name = names;

	for (; *name; name++) {
		g_autofree char *next = g_strconcat(known->str, *name, NULL);

		if (!g_file_test(next, G_FILE_TEST_IS_DIR))
			break;
		g_string_append_printf(known, "%s/", *name);
	}
	if (rest)
		*rest = g_strdup(*name);
	return realpath(known->str, NULL);
}

static bool holds(const char *folder, const char *name)
{
	g_autofree char *path = g_build_filename(folder, name, NULL);

	return access(path, F_OK) == 0;
}

/* From a real path up, the first folder with a mount's errors, or its file system's root. */
static char *root_of(const char *folder)
{
	char *root = g_strdup(folder);
	struct stat inner, outer;

	while (!holds(root, ERRORS) && stat(root, &inner) == 0 && !zf_is(root, "/")) {
		g_autofree char *parent = g_path_get_dirname(root);

		if (stat(parent, &outer) != 0 || outer.st_dev != inner.st_dev)
			break;
		root[strlen(parent)] = '\0';
	}
	return root;
}

static bool is_dataset(const char *folder)
{
	return holds(folder, zf_reports[ZF_INFO].name) ||
	       ((errno == EIO || errno == EDQUOT) && holds(folder, ERRORS));
}

/* Above the datasets, a pattern is to be matched. */
bool zf_names_mounted_folder(const ZfOptions *options)
{
	const char *path = options->addresses->pdata[0];
	bool is_address =
	        strstr(path, "://") || (zf_may_hold_secret(path) && access(path, F_OK) != 0);
	g_autofree char *folder =
	        options->addresses->len > 1 || is_address || !*path ? NULL : walk_along(path, NULL);
	struct statfs status;

	if (!folder || statfs(folder, &status) != 0 || status.f_type != FUSE_SUPER_MAGIC)
		return false;

	g_autofree char *root = root_of(folder);

	return is_dataset(folder) ||
	       (holds(root, ERRORS) && !is_dataset(root) && !zf_is_pattern(path));
}

char *zf_read_report(const char *path, GError **error)
{
	g_autoptr(GIOChannel) file = g_io_channel_new_file(path, "r", error);
	g_autofree char *text = NULL;

	return file && g_io_channel_set_encoding(file, NULL, error) &&
	                       g_io_channel_read_to_end(file, &text, NULL, error) ==
	                               G_IO_STATUS_NORMAL
	               ? g_steal_pointer(&text)
	               : NULL;
}

/* The error behind this thread's last call that failed in or below a folder; or NULL. */
static GError *take_failure(const char *folder)
{
	g_autofree char *root = root_of(folder), *path = g_build_filename(root, ERRORS, NULL);
	int file = open(path, O_RDONLY | O_CLOEXEC);
	ZfFailure failure = { 0 };
	bool has_one = file >= 0 && ioctl(file, ZF_TAKE_FAILURE, &failure) == 0;

	if (file >= 0)
		close(file);
	return has_one ? g_error_new(ZF_ERROR, failure.code, "%s: %s",
	                             is_dataset(root) ? root : folder, failure.message)
	               : NULL;
}

void zf_ask_why(const char *path, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(path);
	GError *failure = take_failure(folder);

	if (failure) {
		g_clear_error(error);
		g_propagate_error(error, failure);
	}
}

/* To the mount, an unknown name is no failure: tools look for many files that are not there. */
static void explain_unknown(const char *folder, const char *next, GError **error)
{
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	for (const char *name; listing && (name = g_dir_read_name(listing));)
		if (*name != '.')
			g_ptr_array_add(names, g_strdup(name));
	for (size_t i = 0; holds(folder, zf_keywords[0].name) && i < zf_keyword_count; i++)
		if (!zf_keywords[i].is_listed && *zf_keywords[i].name != '.')
			g_ptr_array_add(names, g_strdup(zf_keywords[i].name));
	zf_set_unknown_name(error, "file or folder", next, names);
}

/* It is no mistake on the command line, any more than another store that is not there. */
static void *explain(const char *folder, const char *next, const char *path, GError **error)
{
	if (!folder)
		return zf_fail_null(error, FAILED, "%s has gone", path);

	g_autoptr(GError) cause = take_failure(folder);

	if (cause)
		return zf_fail_null(error, FAILED, "%s", cause->message);
	if (zf_is(next, ZF_ARGUMENTS_FOLDER))
		return zf_fail_null(error, FAILED,
		                    "%s: this takes neither a split, nor a mount with --no-views",
		                    folder);
	explain_unknown(folder, next, &cause);
	return zf_fail_null(error, FAILED, "%s/%s: %s", folder, next,
	                    strlen(next) > NAME_MAX ? g_strerror(ENAMETOOLONG) : cause->message);
}

char *zf_find_answer(const ZfOptions *options, ZfAnswer answer, const cJSON *arguments,
                     GError **error)
{
	const char *path = options->addresses->pdata[0], *name = zf_reports[answer].name;
	g_autofree char *next = NULL, *missing = NULL, *given = walk_along(path, &next);

	if (options->dataset.view.selection.has_read_files)
		return zf_fail_null(
		        error, USAGE,
		        "a mount reads no file of yours; give --points, --mask or @FILE with the store's own address");
	if (!given || (next && access(path, F_OK) != 0))
		return explain(given, next, path, error);
	if (!is_dataset(given))
		return zf_fail_null(error, FAILED, "%s: %s", given,
		                    errno == ENOENT ? "this folder holds datasets; name one of them"
		                                    : g_strerror(errno));

	g_autofree char *text = arguments ? zf_json_print(arguments) : NULL;
	g_autofree char *value = text ? zf_escape_value(text) : NULL;
	g_autofree char *below = g_build_filename(given, options->folders->str,
	                                          value ? ZF_ARGUMENTS_FOLDER : NULL, value, NULL);
	g_autofree char *whole = walk_along(below, &missing);

	return whole && !missing ? g_build_filename(whole, name, NULL)
	                         : explain(whole, missing, below, error);
}
