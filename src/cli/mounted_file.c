#include "zarrfs/cli/mounted_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/io.h"
#include "zarrfs/base/util.h"
#include "zarrfs/export/export.h"

#define COPY_SIZE (8 * ZF_MIB)

char *zf_find_mounted_file(const ZfOptions *options, const char *const *names, GError **error)
{
	const char *path = options->addresses->pdata[0];
	g_autofree char *folder = zf_find_mounted_folder(path, options->folders->str, error);
	g_autofree char *named =
	        g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_path_get_basename(path) : NULL;

	for (const char *const *name = named ? (const char *[]){ named, NULL } : names;
	     folder && *name; name++) {
		g_autofree char *file =
		        g_build_filename(folder, ZF_NO_HOLES_FOLDER, "yes", *name, NULL);

		if (access(file, F_OK) == 0)
			return g_steal_pointer(&file);

		g_autofree char *reason = errno == EIO ? zf_latest_mount_error(folder) : NULL;

		if (reason)
			return zf_fail_null(error, FAILED, "%s", reason);
	}
	return folder ? zf_fail_null(
	                        error, FAILED,
	                        "%s: this needs a folder that has %s, in a mount without --no-views",
	                        folder, named ? named : *names)
	              : NULL;
}

static bool fail_to_read(const char *path, GError **error)
{
	int cause = errno;
	g_autofree char *folder = g_path_get_dirname(path),
	                *reason = cause == EIO || cause == EDQUOT ? zf_latest_mount_error(folder)
	                                                          : NULL;

	return zf_fail(error, FAILED, "%s", reason ? reason : g_strerror(cause));
}

/* O_DIRECT keeps it out of the page cache. */
bool zf_copy_mounted_file(const char *path, int out, ZfProgress *progress, void *context,
                          GError **error)
{
	int in = open(path, O_RDONLY | O_DIRECT | O_CLOEXEC);
	g_autofree char *buffer = g_malloc(COPY_SIZE);
	off_t size = in < 0 ? -1 : lseek(in, 0, SEEK_END), done = 0;
	bool ok = size >= 0 || fail_to_read(path, error);

	while (ok && done < size) {
		ssize_t length = pread(in, buffer, COPY_SIZE, done);

		ok = (length > 0 || fail_to_read(path, error)) &&
		     (out < 0 || zf_write_at(out, buffer, length, done) ||
		      zf_fail(error, FAILED, "cannot write: %s", g_strerror(errno)));
		done += ok ? length : 0;
		progress(done, size, context);
	}
	if (in >= 0)
		close(in);
	return ok;
}
