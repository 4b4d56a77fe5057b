#include "zarrfs/export/pipe.h"

#include <errno.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/io.h"
#include "zarrfs/base/util.h"

typedef struct {
	ZfOperation operation; /* first, for its callbacks */
	int file;
	uint64_t offset;
	char *buffer;
} Receiver;

GBytes *zf_pipe_read(ZfPipe *pipe, ZfOperation **source, size_t size, GError **error)
{
	ZF_LOCK_SCOPE(&pipe->lock);
	ZfOperation *operation = *source;
	const size_t head = sizeof operation->progress;

	if (!operation)
		return zf_fail_null(error, FAILED, "this has failed already");
	if (pipe->sent == head + operation->progress.size && !operation->progress.has_ended) {
		pipe->sent = 0;
		if (!operation->step(operation, error)) {
			g_clear_pointer(source, zf_operation_free);
			return NULL;
		}
	}

	uint64_t from = pipe->sent;

	size = MIN(size, head + (from < head ? 0 : operation->progress.size) - from);
	pipe->sent += size;
	return g_bytes_new(from < head || size == 0
	                           ? (const char *)&operation->progress + from % head
	                           : operation->output + (from - head),
	                   size);
}

static bool receive(Receiver *receiver, void *out, size_t size, GError **error)
{
	ssize_t length = zf_read_at(receiver->file, out, size, receiver->offset);

	receiver->offset += size;
	return length == (ssize_t)size ||
	       zf_fail(error, FAILED, "%s", g_strerror(length < 0 ? errno : EPIPE));
}

static bool receive_step(ZfOperation *operation, GError **error)
{
	Receiver *receiver = (Receiver *)operation;

	if (!receive(receiver, &operation->progress, sizeof operation->progress, error))
		return false;
	receiver->buffer = g_realloc(receiver->buffer, operation->progress.size);
	operation->output = receiver->buffer;
	return receive(receiver, receiver->buffer, operation->progress.size, error);
}

static void free_receiver(ZfOperation *operation)
{
	g_autofree Receiver *receiver = (Receiver *)operation;

	close(receiver->file);
	g_free(receiver->buffer);
}

/* The progress comes once before the first step, for the sake of its total. */
ZfOperation *zf_operation_from(int file, GError **error)
{
	Receiver receiver = { .operation = { .step = receive_step, .free = free_receiver },
		              .file = file };
	g_autoptr(ZfOperation) operation = g_memdup2(&receiver, sizeof receiver);

	return receive_step(operation, error) ? g_steal_pointer(&operation) : NULL;
}
