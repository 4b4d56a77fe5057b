/*
 * A store in a folder or a file. Reads block, so the shared file readers make them.
 *
 * It reads the folder that was opened, and never another that has taken its place, whose chunks
 * would be read by the old metadata. A mount may have more stores than descriptors, so the folder
 * is opened and recognised for each use. It is held open only where that cannot be done, or if it
 * is the process's only store.
 */
#include "zarrfs/store/backend.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/io.h"

#define FOLDER_FLAGS (O_PATH | O_DIRECTORY | O_CLOEXEC)
#define FUSE_MAGIC 0x65735546

/* Behind a guard it has no folder, and keys are paths from the root. */
typedef struct {
	ZfStore store;
	char *folder;    /* without links */
	char *identity;  /* which no later folder has */
	int held;        /* a descriptor of it, or -1 */
	bool is_covered; /* by the mount, so that its path says nothing */
	char *file;      /* if the store is a file: its name in the folder */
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

static bool is_same(const Local *local, int found)
{
	bool is_lasting;
	g_autofree char *identity = identify(found, &is_lasting);

	return zf_is(identity, local->identity);
}

/* FUSE may number a folder anew once the kernel has forgotten it. */
static bool is_on_fuse(int folder)
{
	struct statfs system;

	return fstatfs(folder, &system) != 0 || system.f_type == FUSE_MAGIC;
}

/* Takes the descriptor. */
static void note_folder(Local *local, const char *path, int found)
{
	const ZfIo *io = local->store.io;
	bool is_lasting;

	local->folder = realpath(path, NULL);
	local->identity = identify(found, &is_lasting);
	local->is_covered =
	        local->folder && io->mountpoint && zf_lies_in(local->folder, io->mountpoint);
	if (local->folder && is_lasting && !local->is_covered && !io->has_one_store &&
	    !is_on_fuse(found))
		close(found);
	else
		local->held = found;
}

/* A descriptor for openat(), or -1. One that is not held is also in `*opened`, to be closed. */
static int open_folder(const Local *local, ZfDescriptor *opened, GError **error)
{
	if (local->held >= 0)
		return local->held;
	*opened = open(local->folder, FOLDER_FLAGS);
	if (*opened >= 0 && is_same(local, *opened))
		return *opened;
	if (*opened < 0 && errno != ENOENT && errno != ENOTDIR)
		fail_errno(error);
	else
		zf_set_error(error, FAILED,
		             "the store's folder has been deleted or replaced; refresh the mount");
	return -1;
}

/* A deleted store, and a link whose target is gone (git-annex leaves those), are not absent. */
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

/*
 * The guard is shown the file that was opened, so that no link can be changed meanwhile. Not even
 * whether a file exists is told of a path that it would not admit.
 */
static void read_guarded(Local *local, const ZfFetch *fetch, ZfFetched *result)
{
	const ZfGuard *guard = local->store.options->guard;
	g_autofree char *asked = g_strconcat("/", fetch->key, NULL);
	g_auto(ZfDescriptor) handle = open(asked, O_PATH | O_CLOEXEC);
	int cause = errno;
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", handle);
	g_autofree char *path =
	        handle < 0 ? g_strdup(asked) : g_file_read_link(link, &result->error);
	g_autofree char *admitted = path ? guard->admit(guard, path, &result->error) : NULL;

	if (!admitted)
		return;

	g_auto(ZfDescriptor) file = handle < 0 ? -1 : open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (file >= 0)
		read_file(local, file, fetch, result);
	else
		zf_set_error(&result->error, FAILED, "%s", g_strerror(handle < 0 ? cause : errno));
}

static void read_key(Local *local, const ZfFetch *fetch, ZfFetched *result)
{
	const char *key = local->file ? local->file : fetch->key;
	g_auto(ZfDescriptor) opened = -1;
	int root = open_folder(local, &opened, &result->error);

	if (root < 0)
		return;

	g_auto(ZfDescriptor) file = openat(root, key, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (file >= 0)
		read_file(local, file, fetch, result);
	else if (errno != ENOENT && errno != ENOTDIR)
		fail_errno(&result->error);
	else if (fetch->version)
		zf_fail_changed(&result->error);
	else
		confirm_absent(root, key, &result->error);
}

static void run_read(ZfTask *task)
{
	g_autofree Read *read = (Read *)task;
	Local *local = read->local;
	bool is_unwanted = read->fetch.is_unwanted && *read->fetch.is_unwanted;
	g_auto(ZfFetched) result = { 0 };

	if (is_unwanted)
		zf_fail_cancelled(&result.error);
	else if (local->store.options->guard)
		read_guarded(local, &read->fetch, &result);
	else if (zf_is(read->fetch.key, ZF_OWN_KEY) == (local->file != NULL))
		read_key(local, &read->fetch, &result);
	zf_stats_add(local->store.io->context.stats, ZF_REQUESTS, !is_unwanted);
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

static bool local_list(ZfStore *store, const char *folder, ZfListing *listing, GError **error)
{
	g_auto(ZfDescriptor) opened = -1;
	int root = open_folder((Local *)store, &opened, error);

	if (root < 0)
		return false;

	int file = openat(root, *folder ? folder : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	g_autoptr(DIR) directory = file >= 0 ? fdopendir(file) : NULL;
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
	return errno == 0 || fail_errno(error);
}

static char *folder_of(const char *name, bool is_file)
{
	return is_file ? g_path_get_dirname(name) : g_strdup(name);
}

/* Whether the path that it was opened by now leads to another folder, or by another way. */
static bool local_is_replaced(const ZfStore *store)
{
	const Local *local = (const Local *)store;
	g_autofree char *path = folder_of(store->address.name, local->file != NULL);
	g_auto(ZfDescriptor) found = local->is_covered ? -1 : open(path, FOLDER_FLAGS);
	g_autofree char *real = found < 0 ? NULL : realpath(path, NULL);

	return found >= 0 && (g_strcmp0(real, local->folder) != 0 || !is_same(local, found));
}

static void local_free(ZfStore *store)
{
	Local *local = (Local *)store;

	if (local->held >= 0)
		close(local->held);
	g_free(local->folder);
	g_free(local->identity);
	g_free(local->file);
	g_free(local);
}

ZfStore *zf_local_open(ZfStore *base, GError **error)
{
	static const ZfBackend backend = { .fetch = local_fetch,
		                           .list = local_list,
		                           .free = local_free,
		                           .is_replaced = local_is_replaced };
	bool is_file = g_file_test(base->address.name, G_FILE_TEST_IS_REGULAR);
	g_autofree char *path = folder_of(base->address.name, is_file);
	int found = base->options->guard ? -1 : open(path, FOLDER_FLAGS);

	if (!base->options->guard && found < 0)
		return zf_fail_null(
		        error, FAILED, "%s%s", g_strerror(errno),
		        errno == ENOENT ? "; a remote store starts with s3:// or https://" : "");

	Local *local = g_new0(Local, 1);

	local->store = *base;
	local->store.backend = &backend;
	local->store.real_name = realpath(base->address.name, NULL);
	local->held = -1;
	local->file = is_file ? g_path_get_basename(base->address.name) : NULL;
	if (found >= 0)
		note_folder(local, path, found);
	return &local->store;
}
