/* Carries an operation through a file of a mount: its ZfProgress and its output, step after step.
 */
#pragma once

#include "zarrfs/export/operation.h"
#include "zarrfs/tree/handle.h"

/* The mount's end. Takes the operation, and gives NULL for none. Any thread may read. */
ZfPipe *zf_pipe_from(ZfOperation *operation);

/* The command's end. Takes the descriptor. A failure has only the text of errno. */
ZfOperation *zf_operation_from(int file, GError **error);
