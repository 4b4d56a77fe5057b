/* The user data of a FUSE session. */
#pragma once

#include "zarrfs/fuse/direct_reads.h"
#include "zarrfs/tree/handle.h"

/* What the files show, and the kernel enforces. */
typedef struct {
	uint64_t owner, group, umask;
} ZfAccess;

typedef struct {
	ZfTree *tree;
	ZfServices services;
	GThreadPool *slow_calls; /* runs zf_run_slow_call() */
	ZfAccess access;
	ZfDirectReads *direct_reads;
	atomic_bool is_offered_direct_mmap, can_map_direct;

	GMutex lock;
	GHashTable *open_files; /* an unmount may leave some so */
} ZfFileSystem;

static inline void zf_log_failure(const ZfFileSystem *system, const GError *error)
{
	zf_log(system->services.log, ZF_LOG_ERROR, "%s: %s", zf_store_name(system->services.store),
	       error->message);
}
