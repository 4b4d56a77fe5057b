/* libfuse's low-level operations. They only translate, and no worker waits on the network. */
#pragma once

#include "zarrfs/fuse/file_system.h"

extern const struct fuse_lowlevel_ops zf_operations;
