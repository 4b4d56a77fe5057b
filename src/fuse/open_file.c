#include "zarrfs/fuse/open_file.h"

#include <errno.h>

#include "zarrfs/base/error.h"
#include "zarrfs/fuse/process.h"

#define LEAST_DIRECT_FILE (ZF_LARGEST_READ / 4)

typedef struct {
	ZfFileSystem *system;
	ZfOpenFile *file;
	fuse_req_t request; /* or NULL, once it is among the direct reads that wait */
	ZfDirectRead direct;
	char *buffer;
	size_t size;
	GError *error;
	atomic_int holders; /* the read, and the call that issues it; the last to let go replies */
} Reply;

/*
 * Direct I/O saves a copy, and the fresh memory of the page cache. It is ten times slower for small
 * reads, and must not cost a netCDF file its mmap().
 */
ZfOpenFile *zf_open_file_new(ZfFileSystem *system, ZfHandle *handle, fuse_req_t request,
                             bool may_block, GError **error)
{
	const struct fuse_ctx *caller = fuse_req_ctx(request);
	ZfStatus status = zf_handle_status(handle);
	bool depends_on_reader = status.stat.reading == ZF_READ_BY_CHUNK && system->can_map_direct;

	if (depends_on_reader && !may_block) {
		zf_handle_close(handle);
		return zf_fail_null(error, WOULD_BLOCK, "the reader has to be looked at");
	}

	ZfOpenFile *file = g_atomic_rc_box_new0(ZfOpenFile);

	file->handle = handle;
	file->is_direct =
	        status.is_report ||
	        (status.stat.reading == ZF_READ_WHOLE && status.stat.size >= LEAST_DIRECT_FILE) ||
	        (depends_on_reader && zf_process_suits_direct_io(caller->pid));
	file->user_stats =
	        status.is_report ? NULL : zf_users_find(system->services.users, caller->uid);
	file->is_open = true;
	return file;
}

static void close_handle(void *file)
{
	zf_handle_close(((ZfOpenFile *)file)->handle);
}

void zf_open_file_unref(void *file)
{
	g_atomic_rc_box_release_full(file, close_handle);
}

ZfOpenFile *zf_open_file_of(const struct fuse_file_info *info)
{
	ZfOpenFile *file = GSIZE_TO_POINTER(info->fh);

	return atomic_load(&file->is_open) ? file : NULL;
}

static void count(const Reply *reply, const GError *error)
{
	ZfStats *stats = reply->system->services.stats;

	zf_stats_add(stats, ZF_READS, 1);
	zf_stats_add(stats, error ? ZF_READ_ERRORS : ZF_READ_BYTES, error ? 1 : reply->size);
	reply->file->user_stats->read_bytes += error ? 0 : reply->size;
}

/* A read is answered whole or with EIO. libhdf5 would pad a short one with zeros. */
static void send_reply(Reply *reply)
{
	g_autoptr(GError) error = reply->error;
	fuse_req_t request = reply->request ? reply->request
	                                    : zf_direct_reads_remove(reply->system->direct_reads,
	                                                             &reply->direct);

	if (reply->file->user_stats && reply->size > 0)
		count(reply, error);
	if (error)
		zf_log_failure(reply->system, error);
	if (request && error)
		fuse_reply_err(request, EIO);
	else if (request)
		fuse_reply_buf(request, reply->buffer, reply->size);
	zf_buffer_free(reply->buffer);
	zf_open_file_unref(reply->file);
	g_free(reply);
}

static void on_read_done(const GError *error, void *context)
{
	Reply *reply = context;

	reply->error = error ? g_error_copy(error) : NULL;
	if (--reply->holders == 0)
		send_reply(reply);
}

void zf_open_file_read(ZfOpenFile *file, fuse_req_t request, uint64_t offset, size_t size)
{
	ZfFileSystem *system = fuse_req_userdata(request);
	uint64_t end = zf_handle_status(file->handle).stat.size, start = MIN(offset, end);
	g_autoptr(GError) error = NULL;
	Reply *reply = g_new(Reply, 1);

	size = MIN(size, end - start);
	*reply = (Reply){ .system = system,
		          .file = g_atomic_rc_box_acquire(file),
		          .request = request,
		          .buffer = zf_buffer_new(system->services.memory, size, &error),
		          .size = size,
		          .holders = 2 };
	if (error || size == 0)
		on_read_done(error, reply);
	else
		zf_handle_read(file->handle, start, size, reply->buffer, on_read_done, reply);
	if (file->is_direct && reply->holders > 1)
		zf_direct_reads_add(system->direct_reads, &reply->direct,
		                    g_steal_pointer(&reply->request));
	if (--reply->holders == 0)
		send_reply(reply);
}
