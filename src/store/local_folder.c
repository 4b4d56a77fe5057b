#include "zarrfs/store/local_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "zarrfs/base/error.h"

#define FOLDER_FLAGS (O_PATH | O_DIRECTORY | O_CLOEXEC)
#define FUSE_MAGIC 0x65735546

/*
 * A folder that is deleted and made again often gets the same inode. Its handle or its time of
 * birth tells it apart, where the file system has either; `is_lasting` says so. The device is left
 * out, since an automounter changes it.
 */
static char *identify(int folder, bool *is_lasting)
{
	g_autofree struct file_handle *handle = g_malloc(sizeof *handle + MAX_HANDLE_SZ);
	struct statx status = { 0 };
	int mount;

	handle->handle_bytes = MAX_HANDLE_SZ;
	if (name_to_handle_at(folder, "", handle, &mount, AT_EMPTY_PATH) != 0)
		handle->handle_bytes = 0;
	statx(folder, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status);
	*is_lasting = handle->handle_bytes > 0 || status.stx_mask & STATX_BTIME;

	g_autofree char *text = g_base64_encode(handle->f_handle, handle->handle_bytes);

	return g_strdup_printf("%llx-%llx.%x-%s", status.stx_ino, status.stx_btime.tv_sec,
	                       status.stx_btime.tv_nsec, text);
}

static bool is_same(const ZfLocalFolder *folder, int found)
{
	bool is_lasting;
	g_autofree char *identity = identify(found, &is_lasting);

	return zf_is(identity, folder->identity);
}

/* FUSE may number a folder anew once the kernel has forgotten it. */
static bool is_on_fuse(int folder)
{
	struct statfs system;

	return fstatfs(folder, &system) != 0 || system.f_type == FUSE_MAGIC;
}

bool zf_local_folder_init(ZfLocalFolder *folder, const char *path, const ZfIo *io)
{
	int found = open(path, FOLDER_FLAGS);
	bool is_lasting;

	if (found < 0)
		return false;
	folder->path = realpath(path, NULL);
	folder->identity = identify(found, &is_lasting);
	folder->is_covered =
	        folder->path && io->mountpoint && zf_lies_in(folder->path, io->mountpoint);
	folder->held = found;
	if (folder->path && is_lasting && !folder->is_covered && !io->has_one_store &&
	    !is_on_fuse(found)) {
		close(found);
		folder->held = -1;
	}
	return true;
}

void zf_local_folder_clear(ZfLocalFolder *folder)
{
	if (folder->held >= 0)
		close(folder->held);
	g_free(folder->identity);
	free(folder->path);
}

int zf_local_folder_open(const ZfLocalFolder *folder, GError **error)
{
	if (folder->held >= 0)
		return folder->held;

	int found = open(folder->path, FOLDER_FLAGS);

	if (found >= 0 && is_same(folder, found))
		return found;
	if (found < 0 && errno != ENOENT && errno != ENOTDIR)
		zf_set_error(error, FAILED, "%s", g_strerror(errno));
	else
		zf_set_error(error, FAILED,
		             "the store's folder has been deleted or replaced; refresh the mount");
	zf_local_folder_close(folder, found);
	return -1;
}

void zf_local_folder_close(const ZfLocalFolder *folder, int descriptor)
{
	if (descriptor >= 0 && descriptor != folder->held)
		close(descriptor);
}

bool zf_local_folder_is_replaced(const ZfLocalFolder *folder, const char *path)
{
	int found = folder->is_covered ? -1 : open(path, FOLDER_FLAGS);

	if (found < 0)
		return false;

	g_autofree char *real = realpath(path, NULL);
	bool is_replaced = g_strcmp0(real, folder->path) != 0 || !is_same(folder, found);

	close(found);
	return is_replaced;
}
