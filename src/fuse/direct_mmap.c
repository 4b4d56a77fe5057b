#include "zarrfs/fuse/direct_mmap.h"

#ifdef HAVE_FUSE_SESSION_CUSTOM_IO
#include <sys/uio.h>
#include <unistd.h>

#include "zarrfs/base/util.h"

/* From the kernel's protocol, whose header may be older than the flag. */
#define OPCODE_AT 4
#define OPCODE_INIT 26
#define REQUEST_HEADER_SIZE 40
#define FLAGS_AT 12 /* in the request's body and in the reply's */
#define REQUEST_FLAGS2_AT 16
#define REPLY_FLAGS2_AT 32
#define HAS_FLAGS2 (UINT32_C(1) << 30)
#define DIRECT_IO_ALLOW_MMAP (UINT32_C(1) << (36 - 32))

static bool offers_direct_mmap(const char *request, ssize_t size)
{
	const char *body = request + REQUEST_HEADER_SIZE;

	return size >= REQUEST_HEADER_SIZE + REQUEST_FLAGS2_AT + 4 &&
	       zf_load_le(request + OPCODE_AT, 4) == OPCODE_INIT &&
	       zf_load_le(body + FLAGS_AT, 4) & HAS_FLAGS2 &&
	       zf_load_le(body + REQUEST_FLAGS2_AT, 4) & DIRECT_IO_ALLOW_MMAP;
}

static ssize_t read_request(int device, void *request, size_t room, void *context)
{
	ssize_t size = read(device, request, room);

	if (offers_direct_mmap(request, size))
		((ZfFileSystem *)context)->is_offered_direct_mmap = true;
	return size;
}

static void set_bits(char *field, uint32_t bits)
{
	uint32_t value = zf_load_le(field, sizeof value) | bits;

	memcpy(field, &value, sizeof value);
}

/* The kernel asks nothing else until FUSE_INIT is answered, so the next reply is that one. */
static ssize_t write_reply(int device, struct iovec *parts, int count, void *context)
{
	ZfFileSystem *system = context;

	if (system->is_offered_direct_mmap &&
	    atomic_exchange(&system->is_offered_direct_mmap, false) && count == 2 &&
	    parts[1].iov_len >= REPLY_FLAGS2_AT + 4) {
		set_bits((char *)parts[1].iov_base + FLAGS_AT, HAS_FLAGS2);
		set_bits((char *)parts[1].iov_base + REPLY_FLAGS2_AT, DIRECT_IO_ALLOW_MMAP);
		system->can_map_direct = true;
	}
	return writev(device, parts, count);
}

void zf_allow_direct_mmap(struct fuse_session *session)
{
	static const struct fuse_custom_io io = { .writev = write_reply, .read = read_request };

	fuse_session_custom_io(session, &io, fuse_session_fd(session));
}
#else
void zf_allow_direct_mmap(struct fuse_session *session)
{
}
#endif
