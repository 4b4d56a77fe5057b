/*
 * Entries as files, in a folder that many nodes may share. It needs only what NFS, Lustre and
 * CephFS all promise: exclusive creation, atomic rename, and that an opened file is up to date.
 * Nothing is synced, since an entry that a crash has torn fails its checksum.
 */
#include "zarrfs/cache/tier.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/io.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cache/entry.h"
#include "zarrfs/cache/trim.h"

#define TOUCHED_AFTER 60 /* seconds: an entry's time says when it was last used */
#define SAFELY (O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
#define CLAIM ".claim"
#define SIZE_FILE "size"
#define DEFAULT_SIZE (10 * ZF_GIB)

typedef struct {
	ZfTier tier;
	char *root;
	bool is_shared;
	uint64_t given_size;
	ZfWorkers *trimming;

	GMutex lock;
	ZfTrimmer *trimmer; /* made when the folder is first reached */
} Disk;

static bool fail_errno(const Disk *disk, GError **error)
{
	return zf_fail(error, FAILED, "%s: %s", disk->root, g_strerror(errno));
}

/* The modes do not depend on the umask. */
static bool make_folder(const Disk *disk, int parent, const char *path)
{
	if (mkdirat(parent, path, disk->is_shared ? 0770 : 0700) != 0)
		return errno == EEXIST;
	return !disk->is_shared || fchmodat(parent, path, 02770, 0) == 0;
}

/* Opened for each call, so that the cache may be deleted, or its disk come back, at any time. */
static int open_root(const Disk *disk, GError **error)
{
	int root = open(disk->root, O_PATH | O_DIRECTORY | SAFELY);
	struct stat status;

	if (root < 0 && errno == ENOENT) {
		g_autofree char *parent = g_path_get_dirname(disk->root);

		g_mkdir_with_parents(parent, 0777);
		if (make_folder(disk, AT_FDCWD, disk->root))
			root = open(disk->root, O_PATH | O_DIRECTORY | SAFELY);
	}
	if (root < 0) {
		fail_errno(disk, error);
	} else if (!disk->is_shared && (fstat(root, &status) != 0 || status.st_uid != geteuid() ||
	                                status.st_mode & 077)) {
		zf_set_error(
		        error, FAILED,
		        "%s is another user's, or open to others; where root is squashed, use --cache-shared",
		        disk->root);
		close(root);
		return -1;
	}
	return root;
}

static int create(const Disk *disk, int root, const char *path)
{
	int file = openat(root, path, O_WRONLY | O_CREAT | O_EXCL | SAFELY, 0600);

	if (file < 0 && errno == ENOENT) {
		g_autofree char *leaf = g_path_get_dirname(path), *top = g_path_get_dirname(leaf);

		if (make_folder(disk, root, top) && make_folder(disk, root, leaf))
			file = openat(root, path, O_WRONLY | O_CREAT | O_EXCL | SAFELY, 0600);
	}
	if (file >= 0 && disk->is_shared)
		fchmod(file, 0660);
	return file;
}

/* NFS may report a failed write only on closing. */
static bool write_and_close(int file, GBytes *bytes)
{
	bool ok = zf_write_at(file, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), 0);

	return close(file) == 0 && ok;
}

static bool publish(const Disk *disk, int root, const char *path, GBytes *bytes, GError **error)
{
	g_autofree char *draft =
	        g_strdup_printf("%s.%08x%08x", path, g_random_int(), g_random_int());
	int file = create(disk, root, draft);

	if (file >= 0 && write_and_close(file, bytes) && renameat(root, draft, root, path) == 0)
		return true;
	fail_errno(disk, error);
	unlinkat(root, draft, 0);
	return false;
}

/* The folder remembers it, lest one command without the option trim a cluster's cache to 10 GiB. */
static uint64_t settle_size(const Disk *disk, int root)
{
	g_auto(ZfDescriptor) file = openat(root, SIZE_FILE, O_RDONLY | SAFELY);
	char text[24] = "";
	guint64 recorded = 0;

	if (file >= 0 && zf_read_at(file, text, sizeof text - 1, 0) > 0)
		g_ascii_string_to_unsigned(g_strchomp(text), 10, ZF_MIB, INT64_MAX / 4, &recorded,
		                           NULL);
	if (disk->given_size && disk->given_size != recorded) {
		g_autoptr(GBytes) line = g_bytes_new(
		        text, g_snprintf(text, sizeof text, "%" PRIu64 "\n", disk->given_size));

		publish(disk, root, SIZE_FILE, line, NULL);
	}
	return disk->given_size ? disk->given_size : recorded ? recorded : DEFAULT_SIZE;
}

static ZfTrimmer *trimmer_of(Disk *disk, int root)
{
	ZF_LOCK_SCOPE(&disk->lock);

	if (!disk->trimmer) {
		disk->tier.size = settle_size(disk, root);
		disk->trimmer = zf_trimmer_new(disk->root, disk->tier.size, disk->trimming);
	}
	return disk->trimmer;
}

static bool get(Disk *disk, int root, const char *path, ZfTierCall *call, GError **error)
{
	g_auto(ZfDescriptor) file = openat(root, path, O_RDONLY | SAFELY);
	struct stat status;

	if (file < 0)
		return errno == ENOENT || errno == ESTALE || errno == ELOOP ||
		       fail_errno(disk, error);
	if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode))
		return true;
	call->is_refused = (uint64_t)status.st_size > call->most;
	if (call->is_refused)
		return true;
	trimmer_of(disk, root); /* even one that only reads learns the size, or records it */

	char *data = zf_buffer_new(disk->tier.memory, status.st_size, error);
	ssize_t size = data ? zf_read_at(file, data, status.st_size, 0) : 0;

	if (status.st_mtim.tv_sec < time(NULL) - TOUCHED_AFTER)
		futimens(file, NULL);
	call->entry = data ? zf_buffer_seal(data, MAX(size, 0)) : NULL;
	return data != NULL;
}

static bool put(Disk *disk, int root, const char *path, ZfTierCall *call, GError **error)
{
	ZfTrimmer *trimmer = trimmer_of(disk, root);

	call->is_refused = !zf_trimmer_admits(trimmer, g_bytes_get_size(call->entry));
	if (call->is_refused)
		return true;
	if (!publish(disk, root, path, call->entry, error))
		return false;
	zf_trimmer_count(trimmer, call->name, g_bytes_get_size(call->entry));
	return true;
}

/* A claim from the future counts too, so a wrong clock costs a download and never a long wait. */
static bool has_expired(int root, const char *path)
{
	g_auto(ZfDescriptor) file = openat(root, path, O_RDONLY | SAFELY);
	struct stat status;

	return (file < 0 ? fstatat(root, path, &status, AT_SYMLINK_NOFOLLOW)
	                 : fstat(file, &status)) == 0 &&
	       llabs(time(NULL) - status.st_mtim.tv_sec) > ZF_CLAIM_SECONDS;
}

static bool claim(const Disk *disk, int root, const char *path, ZfTierCall *call, GError **error)
{
	g_auto(ZfDescriptor) file = create(disk, root, path);

	if (file >= 0 || errno != EEXIST)
		return file >= 0 || fail_errno(disk, error);
	call->is_refused = !has_expired(root, path);
	if (!call->is_refused)
		utimensat(root, path, NULL, AT_SYMLINK_NOFOLLOW); /* which takes it over */
	return true;
}

static bool run(ZfTier *tier, ZfVerb verb, ZfTierCall *call, GError **error)
{
	Disk *disk = (Disk *)tier;
	bool is_claim = verb == ZF_CLAIM || verb == ZF_RENEW || verb == ZF_RELEASE;
	g_autofree char *path = g_strdup_printf("%.2s/%c/%s%s", call->name, call->name[2],
	                                        call->name, is_claim ? CLAIM : "");
	g_auto(ZfDescriptor) root = open_root(disk, error);

	if (root < 0)
		return false;
	switch (verb) {
	case ZF_GET:
		return get(disk, root, path, call, error);
	case ZF_PUT:
		return put(disk, root, path, call, error);
	case ZF_CLAIM:
		return claim(disk, root, path, call, error);
	case ZF_RENEW:
		utimensat(root, path, NULL, AT_SYMLINK_NOFOLLOW);
		break;
	case ZF_REMOVE:
	case ZF_RELEASE:
		unlinkat(root, path, 0);
		break;
	}
	return true;
}

static void free_disk(ZfTier *tier)
{
	zf_workers_free(((Disk *)tier)->trimming);
	g_free(((Disk *)tier)->trimmer);
	g_mutex_clear(&((Disk *)tier)->lock);
	g_free(((Disk *)tier)->root);
	g_free(tier);
}

ZfTier *zf_disk_new(const char *folder, uint64_t size, bool is_shared, ZfThreadPool *threads,
                    ZfMemory *memory)
{
	static const ZfTierKind kind = { "--cache-dir", run, free_disk };
	g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
	g_autofree char *owner =
	        is_shared ? g_strdup("shared") : g_strdup_printf("uid%u", geteuid());
	Disk *disk = g_new(Disk, 1);

	*disk = (Disk){ { &kind, memory },
		        g_strdup_printf("%s/v" ZF_ENTRY_FORMAT "-%s", absolute, owner),
		        is_shared,
		        size,
		        zf_workers_new(threads, "zarrfs-trim", 1) };
	g_mutex_init(&disk->lock);
	return &disk->tier;
}
