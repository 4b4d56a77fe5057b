#include "zarrfs/fuse/operations.h"

#include <errno.h>
#include <unistd.h>

#include "zarrfs/base/util.h"

#define FOR_EVER 1e9 /* seconds: an inode does not change */
#define BLOCK_SIZE 4096
#define LARGEST_READ ZF_MIB
#define MOST_BACKGROUND_READS 256

typedef struct {
	fuse_req_t request;
	fuse_ino_t inode;
} Lookup;

typedef struct {
	fuse_req_t request;
	char *buffer;
	size_t size;
} Reply;

static void fail(fuse_req_t request, const GError *error)
{
	ZfFileSystem *system = fuse_req_userdata(request);

	zf_log(system->services.log, ZF_LOG_ERROR, "%s: %s", zf_store_name(system->services.store),
	       error->message);
	fuse_reply_err(request, EIO);
}

/* The kernel's default of twelve reads in the background would let twelve slow ones stall all. */
static void on_init(void *context, struct fuse_conn_info *connection)
{
	ZfFileSystem *system = context;
	uint64_t affordable = zf_memory_limit(system->services.memory) / 4 / LARGEST_READ;

	connection->max_background = CLAMP(affordable, 32, MOST_BACKGROUND_READS);
	connection->congestion_threshold = connection->max_background;
	connection->want &= ~(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_SPLICE_READ);
}

static struct stat describe(ZfFileSystem *system, fuse_ino_t inode)
{
	ZfStat found = zf_tree_stat(system->tree, inode);
	struct timespec modified = { zf_tree_modified(system->tree, inode) };

	return (struct stat){
		.st_ino = inode,
		.st_mode = found.is_folder ? S_IFDIR | 0555 : S_IFREG | 0444,
		.st_nlink = 1, /* for a folder: the number of subfolders is not stated */
		.st_uid = system->owner,
		.st_gid = system->group,
		.st_size = (off_t)found.size,
		.st_blksize = BLOCK_SIZE,
		.st_blocks = (blkcnt_t)zf_div_up(found.allocated, 512),
		.st_atim = modified,
		.st_mtim = modified,
		.st_ctim = modified,
	};
}

static double lifetime_of(fuse_ino_t inode)
{
	return zf_tree_is_report(inode) ? 0 : FOR_EVER;
}

static void answer_lookup(fuse_req_t request, fuse_ino_t inode)
{
	ZfFileSystem *system = fuse_req_userdata(request);
	struct fuse_entry_param entry = { inode, .attr_timeout = lifetime_of(inode) };

	if (inode)
		entry.attr = describe(system, inode);
	entry.entry_timeout = zf_tree_is_replaceable(inode) ? 0 : FOR_EVER;
	if (fuse_reply_entry(request, &entry) != 0)
		zf_tree_forget(system->tree, inode, 1);
}

void zf_run_slow_lookup(void *lookup, void *unused)
{
	g_autofree Lookup *slow = lookup;
	ZfFileSystem *system = fuse_req_userdata(slow->request);
	g_autoptr(GError) error = NULL;

	if (zf_tree_make_ready(system->tree, slow->inode, &error)) {
		answer_lookup(slow->request, slow->inode);
	} else {
		zf_tree_forget(system->tree, slow->inode, 1);
		fail(slow->request, error);
	}
}

static void on_lookup(fuse_req_t request, fuse_ino_t folder, const char *name)
{
	ZfFileSystem *system = fuse_req_userdata(request);
	Lookup lookup = { request, zf_tree_lookup(system->tree, folder, name) };

	if (zf_tree_is_ready(system->tree, lookup.inode))
		answer_lookup(request, lookup.inode);
	else
		g_thread_pool_push(system->slow_lookups, g_memdup2(&lookup, sizeof lookup), NULL);
}

static void on_forget(fuse_req_t request, fuse_ino_t inode, uint64_t lookups)
{
	zf_tree_forget(((ZfFileSystem *)fuse_req_userdata(request))->tree, inode, lookups);
	fuse_reply_none(request);
}

static void on_getattr(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
	struct stat status = describe(fuse_req_userdata(request), inode);

	fuse_reply_attr(request, &status, lifetime_of(inode));
}

static void on_opendir(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
	ZfFileSystem *system = fuse_req_userdata(request);
	g_autoptr(GError) error = NULL;

	if (zf_tree_check_listing(system->tree, inode, &error))
		fuse_reply_open(request, file);
	else
		fail(request, error);
}

static void on_readdir(fuse_req_t request, fuse_ino_t inode, size_t size, off_t offset,
                       struct fuse_file_info *file)
{
	static const char *const dots[] = { ".", ".." };
	ZfFileSystem *system = fuse_req_userdata(request);
	g_autofree char *buffer = g_malloc(size);
	size_t used = 0;

	for (uint64_t index = offset;; index++) {
		uint64_t child = inode;
		bool is_folder = true;
		g_autofree char *name = index < 2 ? g_strdup(dots[index])
		                                  : zf_tree_child(system->tree, inode, index - 2,
		                                                  &child, &is_folder);
		struct stat status = { .st_ino = child, .st_mode = is_folder ? S_IFDIR : S_IFREG };
		size_t needed = name ? fuse_add_direntry(request, buffer + used, size - used, name,
		                                         &status, (off_t)index + 1)
		                     : SIZE_MAX;

		if (needed > size - used)
			break;
		used += needed;
	}
	fuse_reply_buf(request, buffer, used);
}

/* An open report holds the text as it was then, so that a reader never sees two mixed. */
static char *snapshot_of(const struct fuse_file_info *file)
{
	return GSIZE_TO_POINTER(file->fh);
}

static void on_open(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
	ZfFileSystem *system = fuse_req_userdata(request);
	ZfStat status = zf_tree_stat(system->tree, inode);
	char *snapshot = zf_tree_report(system->tree, inode);

	file->fh = snapshot ? GPOINTER_TO_SIZE(snapshot) : ++system->last_handle;
	file->direct_io = snapshot || (status.is_read_whole && status.size >= LARGEST_READ / 4);
	file->keep_cache = !file->direct_io;
	if (snapshot)
		g_async_queue_push(system->snapshots, snapshot);
	fuse_reply_open(request, file);
}

static void on_release(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
	ZfFileSystem *system = fuse_req_userdata(request);

	if (zf_tree_is_report(inode) && g_async_queue_remove(system->snapshots, snapshot_of(file)))
		g_free(snapshot_of(file));
	fuse_reply_err(request, 0);
}

/* A read is answered whole or with EIO. libhdf5 would pad a short one with zeros. */
static void send_reply(const GError *error, void *context)
{
	g_autofree Reply *reply = context;
	ZfStats *stats = ((ZfFileSystem *)fuse_req_userdata(reply->request))->services.stats;

	zf_stats_add(stats, ZF_READS, 1);
	zf_stats_add(stats, error ? ZF_READ_ERRORS : ZF_READ_BYTES, error ? 1 : reply->size);
	if (error)
		fail(reply->request, error);
	else
		fuse_reply_buf(reply->request, reply->buffer, reply->size);
	zf_buffer_free(reply->buffer);
}

static void on_read(fuse_req_t request, fuse_ino_t inode, size_t size, off_t offset,
                    struct fuse_file_info *file)
{
	ZfFileSystem *system = fuse_req_userdata(request);
	const char *snapshot = zf_tree_is_report(inode) ? snapshot_of(file) : NULL;
	uint64_t end = snapshot ? strlen(snapshot) : zf_tree_stat(system->tree, inode).size;
	uint64_t start = MIN((uint64_t)offset, end);
	g_autoptr(GError) error = NULL;

	size = MIN(size, end - start);
	if (snapshot || size == 0) {
		/* The file may be released before the reply's write has returned. */
		g_autofree char *copy = snapshot ? g_memdup2(snapshot + start, size) : NULL;

		fuse_reply_buf(request, copy, size);
		return;
	}

	Reply *reply = g_new(Reply, 1);

	*reply = (Reply){ request, zf_buffer_new(system->services.memory, size, &error), size };
	if (error)
		send_reply(error, reply);
	else
		zf_tree_read(system->tree, inode, file->fh, start, size, reply->buffer, send_reply,
		             reply);
}

static void on_lseek(fuse_req_t request, fuse_ino_t inode, off_t offset, int whence,
                     struct fuse_file_info *file)
{
	ZfFileSystem *system = fuse_req_userdata(request);

	if ((uint64_t)offset >= zf_tree_stat(system->tree, inode).size)
		fuse_reply_err(request, ENXIO);
	else
		fuse_reply_lseek(request, (off_t)zf_tree_seek(system->tree, inode, offset,
		                                              whence == SEEK_HOLE));
}

const struct fuse_lowlevel_ops zf_operations = {
	.init = on_init,
	.lookup = on_lookup,
	.forget = on_forget,
	.getattr = on_getattr,
	.opendir = on_opendir,
	.readdir = on_readdir,
	.open = on_open,
	.release = on_release,
	.read = on_read,
	.lseek = on_lseek,
};
