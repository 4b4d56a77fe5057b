#include "zarrfs/fuse/open_file.h"

#include <errno.h>

#include "zarrfs/base/error.h"
#include "zarrfs/fuse/process.h"

#define LEAST_DIRECT_FILE (ZF_LARGEST_READ / 4)

typedef struct {
	ZfFileSystem *system;
	ZfOpenFile *file;
	uint64_t offset;
	size_t size;
	ZfRead *read;

	GMutex lock; /* between the read, which may end at any time, and the call that starts it */
	fuse_req_t request; /* until it is answered, or is among those that wait */
	ZfWaitingRequest waiting;
} Reply;

/*
 * Direct I/O saves a copy, and the fresh memory of the page cache. It is ten times slower for small
 * reads, and must not cost a netCDF file its mmap().
 */
ZfOpenFile *zf_open_file_new(ZfFileSystem *system, ZfHandle *handle, const struct fuse_ctx *caller,
                             bool may_block, GError **error)
{
	ZfStatus status = zf_handle_status(handle);
	bool depends_on_reader = status.stat.reading == ZF_READ_BY_CHUNK && system->can_map_direct;

	if (depends_on_reader && !may_block) {
		zf_handle_close(handle);
		return zf_fail_null(error, WOULD_BLOCK, "the reader has to be looked at");
	}

	ZfOpenFile *file = g_atomic_rc_box_new0(ZfOpenFile);

	file->handle = handle;
	g_mutex_init(&file->pipe.lock);
	zf_readahead_add(&system->readahead, &file->readahead, handle);
	file->is_direct =
	        status.is_report ||
	        (status.stat.reading == ZF_READ_WHOLE && status.stat.size >= LEAST_DIRECT_FILE) ||
	        (depends_on_reader && zf_process_suits_direct_io(caller->pid));
	file->user_stats =
	        status.is_report ? NULL : zf_users_find(system->tree->services.users, caller->uid);
	file->is_open = true;
	return file;
}

static void close_handle(void *file)
{
	zf_readahead_remove(&((ZfOpenFile *)file)->readahead);
	zf_handle_close(((ZfOpenFile *)file)->handle);
	g_mutex_clear(&((ZfOpenFile *)file)->pipe.lock);
}

void zf_open_file_unref(void *file)
{
	g_atomic_rc_box_release_full(file, close_handle);
}

ZfOpenFile *zf_open_file_of(const struct fuse_file_info *info)
{
	ZfOpenFile *file = GSIZE_TO_POINTER(info->fh);

	return atomic_load(&file->is_open) ? g_atomic_rc_box_acquire(file) : NULL;
}

static void count(const Reply *reply, const GError *error)
{
	ZfStats *stats = reply->system->tree->services.stats;
	ZfDatasetRecord *record = reply->file->handle->folder->record;

	zf_stats_add(stats, ZF_READS, 1);
	zf_stats_add(stats, error ? ZF_READ_ERRORS : ZF_READ_BYTES, error ? 1 : reply->size);
	reply->file->user_stats->read_bytes += error ? 0 : reply->size;
	reply->file->user_stats->read_errors += error != NULL;
	record->stats.read_bytes += error ? 0 : reply->size;
	record->stats.read_errors += error != NULL;
}

static void free_reply(void *data)
{
	Reply *reply = data;

	zf_read_unref(reply->read);
	zf_open_file_unref(reply->file);
	g_mutex_clear(&reply->lock);
}

static fuse_req_t take_request(Reply *reply)
{
	ZF_LOCK_SCOPE(&reply->lock);

	return reply->request ? g_steal_pointer(&reply->request)
	                      : zf_waiting_remove(reply->system->waiting, &reply->waiting);
}

/* A read is answered whole or with an error. libhdf5 would pad a short one with zeros. */
static void send_reply(void *context, const char *bytes, const GError *error)
{
	Reply *reply = context;
	fuse_req_t request = take_request(reply);

	if (request && reply->file->user_stats)
		count(reply, error);
	if (request && error) {
		zf_log_failure(reply->file->handle, reply->file->handle->user, error);
		fuse_reply_err(request, zf_error_is(error, OVER_QUOTA) ? EDQUOT : EIO);
	} else if (request) {
		fuse_reply_buf(request, bytes, reply->size);
	}
	g_atomic_rc_box_release_full(reply, free_reply);
}

static void plan_read(void *context, char *out, GArray *outputs)
{
	const Reply *reply = context;

	zf_handle_plan_read(reply->file->handle, reply->offset, reply->size, out, outputs);
}

void zf_open_file_read(ZfOpenFile *file, fuse_req_t request, uint64_t offset, size_t size,
                       bool is_direct)
{
	ZfFileSystem *system = fuse_req_userdata(request);
	uint64_t end = zf_handle_status(file->handle).stat.size;

	if (offset >= end || size == 0) {
		fuse_reply_buf(request, NULL, 0);
		return;
	}
	size = MIN(size, end - offset);

	uint64_t ahead = is_direct || file->is_direct
	                         ? 0
	                         : zf_readahead_start(&file->readahead, offset, size);

	if (ahead > 0 && zf_handle_would_download(file->handle, ahead, offset + size - ahead)) {
		zf_stats_add(system->tree->services.stats, ZF_READAHEAD_REFUSED, 1);
		fuse_reply_err(request, EIO);
		return;
	}

	Reply *reply = g_atomic_rc_box_new(Reply);

	*reply = (Reply){ .system = system,
		          .file = g_atomic_rc_box_acquire(file),
		          .offset = offset,
		          .size = size,
		          .request = request };
	g_mutex_init(&reply->lock);
	reply->read = zf_engine_read(system->tree->engine,
	                             &(ZfReadSpec){ .size = reply->size,
	                                            .reader = file->handle->reader,
	                                            .plan = plan_read,
	                                            .done = send_reply,
	                                            .context = g_atomic_rc_box_acquire(reply) });
	g_mutex_lock(&reply->lock);
	if (reply->request)
		zf_waiting_add(system->waiting, &reply->waiting, g_steal_pointer(&reply->request),
		               reply->read);
	g_mutex_unlock(&reply->lock);
	g_atomic_rc_box_release_full(reply, free_reply);
}
