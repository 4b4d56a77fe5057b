/* libfuse's low-level operations. They only translate, and no worker waits on the network. */
#pragma once

#include <fuse_lowlevel.h>

#include "zarrfs/tree/tree.h"

/* The session's user data. */
typedef struct {
	ZfTree *tree;
	ZfServices services;
	GThreadPool *slow_lookups; /* runs zf_run_slow_lookup() */
	GAsyncQueue *snapshots;    /* of the open reports; an unmount may leave some unreleased */
	_Atomic uint64_t last_handle;
	uid_t owner;
	gid_t group;
} ZfFileSystem;

extern const struct fuse_lowlevel_ops zf_operations;

void zf_run_slow_lookup(void *lookup, void *unused);
