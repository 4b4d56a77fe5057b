#include "zarrfs/fuse/file_system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/fuse/negotiation.h"
#include "zarrfs/fuse/open_file.h"
#include "zarrfs/fuse/process.h"
#include "zarrfs/tree/names.h"

#define FOR_EVER 1e9 /* seconds: an inode does not change */
#define BLOCK_SIZE 4096
#define MOST_BACKGROUND_READS UINT16_MAX

/* An operation that may need a view. A worker tries it; if it would block, the pool repeats it. */
typedef struct Call {
	ZfTask task; /* first, for its callback */
	bool (*answer)(struct Call *call, GError **error);
	fuse_req_t request; /* use take_request() */
	fuse_ino_t inode;
	const char *name;
	struct fuse_file_info file;
	ZfOpenFile *pipe; /* that is read, held; */
	size_t size;      /* and how much of it */
	ZfFileSystem *system;
	struct fuse_ctx caller;
	bool may_block;
	ZfWaitingRequest waiting; /* holds the request, if it may block */
} Call;

/*
 * With the kernel's default, twelve reads that wait would stall all others. They need no limit
 * there, since they wait for their memory here.
 */
static void on_init(void *context, struct fuse_conn_info *connection)
{
	connection->max_background = MOST_BACKGROUND_READS;
	connection->congestion_threshold = connection->max_background;
#if ZF_FUSE_HAS_ALL_FLAGS
	((ZfFileSystem *)context)->can_map_direct =
	        fuse_set_feature_flag(connection, FUSE_CAP_DIRECT_IO_ALLOW_MMAP);
	fuse_set_feature_flag(connection, FUSE_CAP_PARALLEL_DIROPS);
	fuse_set_feature_flag(connection, FUSE_CAP_EXPORT_SUPPORT);
	fuse_unset_feature_flag(connection, FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_SPLICE_READ);
#else
	connection->want |= connection->capable & FUSE_CAP_EXPORT_SUPPORT;
	connection->want &= ~(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_SPLICE_READ);
#endif
}

/* NULL if the caller has given up, and has been answered. */
static fuse_req_t take_request(Call *call)
{
	return call->may_block ? zf_waiting_remove(call->system->waiting, &call->waiting)
	                       : call->request;
}

static ZfCaller caller_of(const Call *call)
{
	return (ZfCaller){ .user = call->caller.uid, .may_block = call->may_block };
}

/* Only a name that is a value can be wrong. Any other failure must not look like an absent file. */
static void refuse(Call *call, const GError *error)
{
	bool is_bad_value = call->name && zf_keyword_in(zf_inode_slot(call->inode)) &&
	                    (zf_error_is(error, USAGE) || zf_error_is(error, UNSUPPORTED));
	g_autoptr(ZfHandle) handle = zf_handle_begin(call->system->tree, call->inode);
	fuse_req_t request = take_request(call);

	zf_log_failure(handle, call->caller.uid, error);
	zf_failures_add(&call->system->failures, call->caller.uid, call->caller.pid, error);
	if (request)
		fuse_reply_err(request, is_bad_value                     ? ENOENT
		                        : zf_error_is(error, OVER_QUOTA) ? EDQUOT
		                                                         : EIO);
}

/* One whose caller gave up while it was queued would only hold up those behind it. */
static void run_slow_call(ZfTask *task)
{
	g_autofree Call *call = (Call *)task;
	g_autoptr(GError) error = NULL;

	if (!zf_waiting_is_answered(call->system->waiting, &call->waiting) &&
	    !call->answer(call, &error))
		refuse(call, error);
	g_clear_pointer(&call->pipe, zf_open_file_unref);
	g_free((char *)call->name);
}

static ZfWorkers *workers_for(const Call *call)
{
	g_autoptr(ZfHandle) handle = zf_handle_begin(call->system->tree, call->inode);

	return zf_workers_for_calls(call->system->tree->services.threads, "zarrfs-opening",
	                            handle->folder ? handle->folder->spec->server : "");
}

static void attempt(Call call)
{
	g_autoptr(GError) error = NULL;

	call.system = fuse_req_userdata(call.request);
	call.caller = *fuse_req_ctx(call.request);
	if (call.answer(&call, &error))
		return;
	if (zf_error_is(error, WOULD_BLOCK) && zf_process_is_own(call.caller.pid)) {
		g_clear_error(&error);
		zf_set_error(&error, FAILED,
		             "a file that zarrfs was to read lies under the mount point");
	}
	if (!zf_error_is(error, WOULD_BLOCK)) {
		refuse(&call, error);
		return;
	}

	Call *slow = g_memdup2(&call, sizeof call);
	ZfWorkers *workers = workers_for(&call);

	slow->task.run = run_slow_call;
	slow->name = g_strdup(call.name);
	slow->pipe = call.pipe ? g_atomic_rc_box_acquire(call.pipe) : NULL;
	slow->may_block = true;
	zf_waiting_add(call.system->waiting, &slow->waiting, call.request, NULL);
	zf_workers_schedule(workers, &slow->task, g_get_monotonic_time());
}

static bool describe(const Call *call, struct fuse_entry_param *entry, GError **error)
{
	ZfStatus found;
	const ZfAccess *access = &found.access;

	if (!zf_tree_stat(call->system->tree, entry->ino, caller_of(call), &found, error))
		return false;
	entry->attr = (struct stat){
		.st_ino = found.serial,
		.st_mode =
		        (found.stat.is_folder ? S_IFDIR | 0555 : S_IFREG | 0444) & ~access->umask,
		.st_nlink = 1, /* for a folder: the number of subfolders is not stated */
		.st_uid = access->owner,
		.st_gid = access->group,
		.st_size = (off_t)found.stat.size,
		.st_blksize = BLOCK_SIZE,
		.st_blocks = (blkcnt_t)zf_div_up(found.stat.allocated, 512),
		.st_atim = { found.modified },
		.st_mtim = { found.modified },
		.st_ctim = { found.modified },
	};
	entry->generation = found.tag;
	entry->attr_timeout = found.is_report ? 0 : FOR_EVER;
	entry->entry_timeout = found.is_replaceable ? 0 : FOR_EVER;
	return true;
}

static bool answer_lookup(Call *call, GError **error)
{
	ZfTree *tree = call->system->tree;
	bool may_appear =
	        zf_inode_part(call->inode) == ZF_OWN_PART && tree->root->kind != ZF_DATASET;
	struct fuse_entry_param entry = { .entry_timeout = may_appear ? 0 : FOR_EVER };

	if (!zf_tree_lookup(tree, call->inode, call->name, caller_of(call), &entry.ino, error))
		return false;

	bool ok = !entry.ino || describe(call, &entry, error);
	fuse_req_t request = ok ? take_request(call) : NULL;

	if (!request || fuse_reply_entry(request, &entry) != 0)
		zf_tree_forget(tree, entry.ino, 1);
	return ok;
}

static void on_lookup(fuse_req_t request, fuse_ino_t folder, const char *name)
{
	attempt((Call){
	        .answer = answer_lookup, .request = request, .inode = folder, .name = name });
}

static void on_forget(fuse_req_t request, fuse_ino_t inode, uint64_t lookups)
{
	zf_tree_forget(((ZfFileSystem *)fuse_req_userdata(request))->tree, inode, lookups);
	fuse_reply_none(request);
}

static bool answer_getattr(Call *call, GError **error)
{
	struct fuse_entry_param entry = { call->inode };

	if (!describe(call, &entry, error))
		return false;

	fuse_req_t request = take_request(call);

	if (request)
		fuse_reply_attr(request, &entry.attr, entry.attr_timeout);
	return true;
}

static void on_getattr(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
	attempt((Call){ .answer = answer_getattr, .request = request, .inode = inode });
}

static void close_file(ZfFileSystem *system, const struct fuse_file_info *info)
{
	ZF_LOCK_SCOPE(&system->lock);

	g_hash_table_remove(system->open_files, GSIZE_TO_POINTER(info->fh));
}

static bool answer_open(Call *call, GError **error)
{
	ZfFileSystem *system = call->system;
	ZfHandle *handle = zf_handle_open(system->tree, call->inode, caller_of(call), error);

	if (!handle)
		return false;

	ZfStatus status = zf_handle_status(handle);
	ZfOpenFile *file = zf_open_file_new(system, handle, &call->caller, call->may_block, error);

	if (!file)
		return false;
	call->file.fh = GPOINTER_TO_SIZE(file);
	call->file.direct_io = file->is_direct;
	call->file.keep_cache = !status.is_report && !status.stat.is_folder;
	g_mutex_lock(&system->lock);
	g_hash_table_add(system->open_files, file);
	g_mutex_unlock(&system->lock);

	fuse_req_t request = take_request(call);

	if (!request || fuse_reply_open(request, &call->file) != 0)
		close_file(system, &call->file);
	return true;
}

static void on_open(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
	if ((file->flags & O_ACCMODE) != O_RDONLY || file->flags & O_TRUNC)
		fuse_reply_err(request, EROFS);
	else
		attempt((Call){
		        .answer = answer_open, .request = request, .inode = inode, .file = *file });
}

static void on_release(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
	close_file(fuse_req_userdata(request), file);
	fuse_reply_err(request, 0);
}

static void on_readdir(fuse_req_t request, fuse_ino_t inode, size_t size, off_t offset,
                       struct fuse_file_info *file)
{
	static const char *const dots[] = { ".", ".." };
	g_autoptr(ZfOpenFile) open = zf_open_file_of(file);
	const ZfHandle *handle = open->handle;
	g_autofree char *buffer = g_malloc(size);
	size_t used = 0;

	for (uint64_t index = offset;; index++) {
		uint64_t child = zf_handle_status(handle).serial;
		bool is_folder = true;
		g_autofree char *name =
		        index < 2 ? g_strdup(dots[index])
		                  : zf_handle_child(handle, index - 2, &child, &is_folder);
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

static bool answer_pipe_read(Call *call, GError **error)
{
	ZfOpenFile *file = call->pipe;
	g_autoptr(GBytes) bytes =
	        call->may_block
	                ? zf_pipe_read(&file->pipe, &file->handle->operation, call->size, error)
	                : zf_fail_null(error, WOULD_BLOCK, "this has to be made first");
	fuse_req_t request = bytes ? take_request(call) : NULL;

	if (request)
		fuse_reply_buf(request, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	return bytes != NULL;
}

static void on_read(fuse_req_t request, fuse_ino_t inode, size_t size, off_t offset,
                    struct fuse_file_info *file)
{
	g_autoptr(ZfOpenFile) open = zf_open_file_of(file);

	if (open->handle->report && open->handle->report->start)
		attempt((Call){ .answer = answer_pipe_read,
		                .request = request,
		                .inode = inode,
		                .pipe = open,
		                .size = size });
	else
		zf_open_file_read(open, request, offset, size, file->flags & O_DIRECT);
}

static void on_lseek(fuse_req_t request, fuse_ino_t inode, off_t offset, int whence,
                     struct fuse_file_info *file)
{
	g_autoptr(ZfOpenFile) open = zf_open_file_of(file);
	const ZfHandle *handle = open->handle;

	if ((uint64_t)offset >= zf_handle_status(handle).stat.size)
		fuse_reply_err(request, ENXIO);
	else
		fuse_reply_lseek(request,
		                 (off_t)zf_handle_seek(handle, offset, whence == SEEK_HOLE));
}

static void on_ioctl(fuse_req_t request, fuse_ino_t inode, unsigned command, void *argument,
                     struct fuse_file_info *file, unsigned flags, const void *in, size_t in_size,
                     size_t out_size)
{
	ZfFileSystem *system = fuse_req_userdata(request);
	const struct fuse_ctx *caller = fuse_req_ctx(request);
	ZfFailure failure;

	if (command != ZF_TAKE_FAILURE)
		fuse_reply_err(request, ENOTTY);
	else if (zf_failures_take(&system->failures, caller->uid, caller->pid, &failure))
		fuse_reply_ioctl(request, 0, &failure, sizeof failure);
	else
		fuse_reply_err(request, ENODATA);
}

/* As on any medium that cannot be written, all of it is in use. */
static void on_statfs(fuse_req_t request, fuse_ino_t inode)
{
	const ZfFileSystem *system = fuse_req_userdata(request);
	g_autoptr(ZfHandle) handle = zf_handle_begin(system->tree, FUSE_ROOT_ID);

	fuse_reply_statfs(request,
	                  &(struct statvfs){
	                          .f_bsize = BLOCK_SIZE,
	                          .f_frsize = BLOCK_SIZE,
	                          .f_blocks = handle->dir ? zf_div_up(handle->dir->generation->size,
	                                                              BLOCK_SIZE)
	                                                  : 0,
	                          .f_namemax = NAME_MAX });
}

const struct fuse_lowlevel_ops zf_operations = {
	.init = on_init,
	.lookup = on_lookup,
	.forget = on_forget,
	.getattr = on_getattr,
	.opendir = on_open,
	.releasedir = on_release,
	.readdir = on_readdir,
	.open = on_open,
	.release = on_release,
	.read = on_read,
	.ioctl = on_ioctl,
	.lseek = on_lseek,
	.statfs = on_statfs,
};
