/* A store in a folder. Reads block, so the shared file readers make them. */
#include "zarrfs/store/backend.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/io.h"

#define FUSE_MAGIC 0x65735546

typedef struct {
	ZfStore store;
	int root; /* stays valid when the mount covers the folder */
} Local;

typedef struct {
	ZfTask task; /* first, for its callback */
	Local *local;
	ZfFetch fetch;
	ZfFetchDone *done;
	void *context;
} Read;

static bool fail_errno(GError **error)
{
	return zf_fail(error, FAILED, "%s", g_strerror(errno));
}

/*
 * A deleted store, and a link whose target is gone (git-annex
 * leaves those), are not absent keys.
 */
static bool confirm_absent(Local *local, const char *key, GError **error)
{
	g_autofree char *path = g_strdup(key);
	struct stat status;

	for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
		*end = '\0';
		if (fstatat(local->root, path, &status, AT_SYMLINK_NOFOLLOW) == 0)
			return !S_ISLNK(status.st_mode) ||
			       fstatat(local->root, path, &status, 0) == 0 ||
			       zf_fail(error, FAILED, "%s is a broken symbolic link", path);
	}
	if (fstat(local->root, &status) != 0)
		return fail_errno(error);
	return status.st_nlink > 0 || zf_fail(error, FAILED, "the store's folder has been deleted");
}

/* By the time of the last change, which unlike that of modification cannot be set back. */
static char *version_of(int file, struct stat *status, GError **error)
{
	if (fstat(file, status) != 0)
		return zf_fail_null(error, FAILED, "%s", g_strerror(errno));
	if (!S_ISREG(status->st_mode))
		return zf_fail_null(error, INVALID, "not a regular file");
	return g_strdup_printf("%jx-%jx-%jx.%lx", (uintmax_t)status->st_ino,
	                       (uintmax_t)status->st_size, (uintmax_t)status->st_ctim.tv_sec,
	                       status->st_ctim.tv_nsec);
}

static bool read_exactly(int file, char *data, uint64_t offset, size_t length, GError **error)
{
	ssize_t got = zf_read_at(file, data, length, offset);

	return got == (ssize_t)length || (got < 0 ? fail_errno(error) : zf_fail_changed(error));
}

static bool read_file(Local *local, int file, const ZfFetch *fetch, ZfFetched *result)
{
	GError **error = &result->error;
	struct stat status;
	uint64_t offset, length;

	result->version = version_of(file, &status, error);
	if (!result->version)
		return false;
	if (fetch->version && strcmp(fetch->version, result->version) != 0)
		return zf_fail_changed(error);
	result->is_checkable = time(NULL) - status.st_ctim.tv_sec > ZF_SETTLED_AFTER;
	if (!zf_fetch_resolve(fetch, status.st_size, &offset, &length, error))
		return false;

	char *data = zf_buffer_new(local->store.io->context.memory, length, error);
	g_autoptr(GBytes) bytes = data ? zf_buffer_seal(data, length) : NULL;

	if (!data || !read_exactly(file, data, offset, length, error))
		return false;

	g_autofree char *afterwards = version_of(file, &status, error);

	if (!afterwards)
		return false;
	if (strcmp(afterwards, result->version) != 0)
		return zf_fail_changed(error);
	zf_stats_add(local->store.io->context.stats, ZF_DOWNLOADED_BYTES, length);
	result->size = status.st_size;
	result->modified = status.st_mtim.tv_sec;
	result->bytes = g_steal_pointer(&bytes);
	return true;
}

static void read_key(Local *local, const ZfFetch *fetch, ZfFetched *result)
{
	int file = openat(local->root, fetch->key, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (file >= 0) {
		read_file(local, file, fetch, result);
		close(file);
	} else if (errno != ENOENT && errno != ENOTDIR) {
		fail_errno(&result->error);
	} else if (fetch->version) {
		zf_fail_changed(&result->error);
	} else {
		confirm_absent(local, fetch->key, &result->error);
	}
	zf_stats_add(local->store.io->context.stats, ZF_REQUESTS, 1);
}

static void run_read(ZfTask *task)
{
	g_autofree Read *read = (Read *)task;
	g_auto(ZfFetched) result = { 0 };

	if (read->fetch.is_unwanted && *read->fetch.is_unwanted)
		zf_fail_cancelled(&result.error);
	else
		read_key(read->local, &read->fetch, &result);
	read->done(&result, read->context);
	zf_fetch_clear(&read->fetch);
}

static void local_fetch(ZfStore *store, const ZfFetch *fetch, ZfFetchDone *done, void *context)
{
	Read *read = g_new(Read, 1);

	*read = (Read){ { .run = run_read }, (Local *)store, zf_fetch_copy(fetch), done, context };
	zf_workers_schedule(store->io->file_readers, &read->task,
	                    fetch->urgent ? 0 : g_get_monotonic_time());
}

static bool local_list(ZfStore *store, const char *folder, GPtrArray *names, GError **error)
{
	Local *local = (Local *)store;
	int file = openat(local->root, *folder ? folder : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = file >= 0 ? fdopendir(file) : NULL;
	const struct dirent *entry;
	struct stat status;

	if (!directory)
		return fail_errno(error);
	/* What cannot be examined is listed, so that reading it reports the cause. */
	while (errno = 0, (entry = readdir(directory)))
		if (fstatat(file, entry->d_name, &status, 0) != 0 || S_ISDIR(status.st_mode))
			g_ptr_array_add(names, g_strdup(entry->d_name));

	bool ok = errno == 0 || fail_errno(error);

	closedir(directory);
	return ok;
}

/*
 * The root stays the folder that was opened, since open files would read another's chunks by the
 * old metadata. Where a mount covers the store, its path says nothing.
 */
static bool local_check_address(ZfStore *store, GError **error)
{
	struct stat old, now;
	struct statfs system;

	if (fstat(((Local *)store)->root, &old) != 0 || stat(store->name, &now) != 0 ||
	    statfs(store->name, &system) != 0)
		return true;
	return (old.st_dev == now.st_dev ? old.st_ino == now.st_ino
	                                 : system.f_type == FUSE_MAGIC) ||
	       zf_fail(error, FAILED, "%s is now another folder; mount it again", store->name);
}

static void local_free(ZfStore *store)
{
	close(((Local *)store)->root);
	g_free(store);
}

ZfStore *zf_local_open(const ZfStore *base, const ZfAddress *address, GError **error)
{
	static const ZfBackend backend = { .fetch = local_fetch,
		                           .list = local_list,
		                           .free = local_free,
		                           .check_address = local_check_address };
	int root = open(address->name, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (root < 0 && errno == ENOTDIR)
		return zf_fail_null(error, FAILED, "this is a file; a Zarr store is a folder");
	if (root < 0)
		return zf_fail_null(
		        error, FAILED, "%s%s", g_strerror(errno),
		        errno == ENOENT ? "; a remote store starts with s3:// or https://" : "");

	Local *local = g_new0(Local, 1);

	local->store = *base;
	local->store.backend = &backend;
	local->store.real_name = realpath(address->name, NULL);
	local->root = root;
	return &local->store;
}
