/* A store in a folder or a file. Reads block, so the shared file readers make them. */
#include "zarrfs/store/backend.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/io.h"
#include "zarrfs/store/local_folder.h"

typedef struct {
	ZfStore store;
	ZfLocalFolder folder; /* unused behind a guard, where keys are paths from the root */
	char *file;           /* if the store is a file: its name in the folder */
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
static bool confirm_absent(int root, const char *key, GError **error)
{
	g_autofree char *path = g_strdup(key);
	struct stat status;

	for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
		*end = '\0';
		if (fstatat(root, path, &status, AT_SYMLINK_NOFOLLOW) == 0)
			return !S_ISLNK(status.st_mode) || fstatat(root, path, &status, 0) == 0 ||
			       zf_fail(error, FAILED, "%s is a broken symbolic link", path);
	}
	if (fstat(root, &status) != 0)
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

/* Not even whether a file exists is told of a path that the guard would not admit. */
static bool is_admitted(const ZfGuard *guard, const char *path, GError **error)
{
	g_autofree char *admitted = guard->admit(guard, path, error);

	return admitted != NULL;
}

/* The guard is shown the file that was opened, so that no link can be changed meanwhile. */
static void read_guarded(Local *local, const ZfFetch *fetch, ZfFetched *result)
{
	g_autofree char *asked = g_strconcat("/", fetch->key, NULL);
	int handle = open(asked, O_PATH | O_CLOEXEC), cause = errno;
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", handle);
	g_autofree char *path =
	        handle < 0 ? g_strdup(asked) : g_file_read_link(link, &result->error);

	if (path && is_admitted(local->store.options->guard, path, &result->error)) {
		int file = handle < 0 ? -1 : open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

		errno = handle < 0 ? cause : errno;
		if (file < 0) {
			fail_errno(&result->error);
		} else {
			read_file(local, file, fetch, result);
			close(file);
		}
	}
	if (handle >= 0)
		close(handle);
}

static void read_key(Local *local, const ZfFetch *fetch, ZfFetched *result)
{
	const char *key = local->file ? local->file : fetch->key;
	int root = zf_local_folder_open(&local->folder, &result->error);

	if (root < 0)
		return;

	int file = openat(root, key, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (file >= 0) {
		read_file(local, file, fetch, result);
		close(file);
	} else if (errno != ENOENT && errno != ENOTDIR) {
		fail_errno(&result->error);
	} else if (fetch->version) {
		zf_fail_changed(&result->error);
	} else {
		confirm_absent(root, key, &result->error);
	}
	zf_local_folder_close(&local->folder, root);
}

static void read_any(Local *local, const ZfFetch *fetch, ZfFetched *result)
{
	if (local->store.options->guard)
		read_guarded(local, fetch, result);
	else if (zf_is(fetch->key, ZF_OWN_KEY) == (local->file != NULL))
		read_key(local, fetch, result);
	zf_stats_add(local->store.io->context.stats, ZF_REQUESTS, 1);
}

static void run_read(ZfTask *task)
{
	g_autofree Read *read = (Read *)task;
	g_auto(ZfFetched) result = { 0 };

	if (read->fetch.is_unwanted && *read->fetch.is_unwanted)
		zf_fail_cancelled(&result.error);
	else
		read_any(read->local, &read->fetch, &result);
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

static bool list_in(int root, const char *folder, ZfListing *listing, GError **error)
{
	int file = openat(root, *folder ? folder : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = file >= 0 ? fdopendir(file) : NULL;
	const struct dirent *entry;
	struct stat status;

	if (!directory)
		return fail_errno(error);
	/* What cannot be examined is listed, so that reading it reports the cause. */
	while (errno = 0, !listing->is_enough && (entry = readdir(directory)))
		zf_listing_add(listing, entry->d_name, strlen(entry->d_name),
		               entry->d_type == DT_DIR ||
		                       (entry->d_type != DT_REG &&
		                        (fstatat(file, entry->d_name, &status, 0) != 0 ||
		                         S_ISDIR(status.st_mode))));

	bool ok = errno == 0 || fail_errno(error);

	closedir(directory);
	return ok;
}

static bool local_list(ZfStore *store, const char *folder, ZfListing *listing, GError **error)
{
	const Local *local = (Local *)store;
	int root = zf_local_folder_open(&local->folder, error);
	bool ok = root >= 0 && list_in(root, folder, listing, error);

	zf_local_folder_close(&local->folder, root);
	return ok;
}

static char *folder_of(const char *name, bool is_file)
{
	return is_file ? g_path_get_dirname(name) : g_strdup(name);
}

static bool local_is_replaced(const ZfStore *store)
{
	const Local *local = (const Local *)store;
	g_autofree char *folder = folder_of(store->address.name, local->file != NULL);

	return zf_local_folder_is_replaced(&local->folder, folder);
}

static void local_free(ZfStore *store)
{
	zf_local_folder_clear(&((Local *)store)->folder);
	g_free(((Local *)store)->file);
	g_free(store);
}

ZfStore *zf_local_open(const ZfStore *base, const ZfAddress *address, GError **error)
{
	static const ZfBackend backend = { .fetch = local_fetch,
		                           .list = local_list,
		                           .free = local_free,
		                           .is_replaced = local_is_replaced };
	bool is_file = g_file_test(address->name, G_FILE_TEST_IS_REGULAR);
	g_autofree char *path = folder_of(address->name, is_file);
	ZfLocalFolder folder = { .held = -1 };

	if (!base->options->guard && !zf_local_folder_init(&folder, path, base->io))
		return zf_fail_null(
		        error, FAILED, "%s%s", g_strerror(errno),
		        errno == ENOENT ? "; a remote store starts with s3:// or https://" : "");

	Local *local = g_new0(Local, 1);

	local->store = *base;
	local->store.backend = &backend;
	local->store.real_name = realpath(address->name, NULL);
	local->folder = folder;
	local->file = is_file ? g_path_get_basename(address->name) : NULL;
	return &local->store;
}
