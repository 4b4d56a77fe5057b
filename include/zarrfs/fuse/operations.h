/* libfuse's low-level operations. They only translate, and no worker waits on the network. */
#pragma once

#include <fuse_lowlevel.h>

#include "zarrfs/tree/handle.h"

/* What the files show, and the kernel enforces. */
typedef struct {
	uint64_t owner, group, umask;
} ZfAccess;

/* The session's user data. */
typedef struct {
	ZfTree *tree;
	ZfServices services;
	GThreadPool *slow_calls; /* runs zf_run_slow_call() */
	ZfAccess access;

	GMutex lock;
	GHashTable *handles; /* those that are open; an unmount may leave some so */
} ZfFileSystem;

extern const struct fuse_lowlevel_ops zf_operations;

void zf_run_slow_call(void *call, void *unused);
