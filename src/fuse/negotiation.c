#include "zarrfs/fuse/negotiation.h"

#if !ZF_FUSE_HAS_ALL_FLAGS

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

/* From the kernel's protocol, whose header may be older than the flags. Offsets count the heads. */
#define REQUEST_FLAGS_AT (40 + 12)
#define REQUEST_FLAGS2_AT (40 + 16)
#define REPLY_FLAGS_AT (16 + 12)
#define REPLY_FLAGS2_AT (16 + 32)
#define PARALLEL_DIROPS (UINT32_C(1) << 18)
#define HAS_FLAGS2 (UINT32_C(1) << 30)
#define DIRECT_IO_ALLOW_MMAP (UINT32_C(1) << (36 - 32))

static uint32_t flags_at(const struct fuse_buf *request, size_t offset)
{
	return request->size >= offset + 4 ? zf_load_le((char *)request->mem + offset, 4) : 0;
}

static void set_flags(char *field, uint32_t flags)
{
	uint32_t value = zf_load_le(field, sizeof value) | flags;

	memcpy(field, &value, sizeof value);
}

/* libfuse writes to its descriptor, so for this one request that is made a pipe. */
static ssize_t catch_reply(struct fuse_session *session, const struct fuse_buf *request,
                           char *reply, size_t room)
{
	int device = fuse_session_fd(session), ends[2];

	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
		return -1;

	int kept = fcntl(device, F_DUPFD_CLOEXEC, 0);
	ssize_t size = -1;

	if (kept >= 0) {
		dup3(ends[1], device, O_CLOEXEC);
		fuse_session_process_buf(session, request);
		dup3(kept, device, O_CLOEXEC);
		close(kept);
		size = read(ends[0], reply, room);
	}
	close(ends[0]);
	close(ends[1]);
	return size;
}

/* The kernel asks nothing else until this is answered. */
bool zf_negotiate(struct fuse_session *session, bool *can_map_direct, GError **error)
{
	struct fuse_buf request = { 0 };
	char reply[256];
	ssize_t size = fuse_session_receive_buf(session, &request) > 0
	                       ? catch_reply(session, &request, reply, sizeof reply)
	                       : -1;
	uint32_t offered = flags_at(&request, REQUEST_FLAGS_AT);

	if (size >= REPLY_FLAGS2_AT + 4) {
		*can_map_direct = offered & HAS_FLAGS2 &&
		                  flags_at(&request, REQUEST_FLAGS2_AT) & DIRECT_IO_ALLOW_MMAP;
		set_flags(reply + REPLY_FLAGS_AT, offered & (PARALLEL_DIROPS | HAS_FLAGS2));
		set_flags(reply + REPLY_FLAGS2_AT, *can_map_direct ? DIRECT_IO_ALLOW_MMAP : 0);
	}
	free(request.mem);
	return (size > 0 && write(fuse_session_fd(session), reply, size) == size) ||
	       zf_fail(error, FAILED, "cannot start the FUSE session: %s", g_strerror(errno));
}

#endif
