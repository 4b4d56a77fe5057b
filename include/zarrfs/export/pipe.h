/* Carries an operation through a file of a mount: the ZfProgress and output of each step. */
#pragma once

#include "zarrfs/tree/operation.h"

/* The mount's end. Any thread may read. */
typedef struct {
	GMutex lock;
	uint64_t sent; /* of the step's progress and then its output */
} ZfPipe;

/* Blocks for a moment, and gives no bytes at the end. A failure clears the operation. */
GBytes *zf_pipe_read(ZfPipe *pipe, ZfOperation **source, size_t size, GError **error);

/* The command's end. Takes the descriptor. A failure has only the text of errno. */
ZfOperation *zf_operation_from(int file, GError **error);
