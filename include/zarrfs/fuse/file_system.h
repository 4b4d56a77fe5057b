/* The user data of a FUSE session. */
#pragma once

#include "zarrfs/fuse/waiting.h"
#include "zarrfs/tree/handle.h"

/* What the files show, and the kernel enforces. */
typedef struct {
	uint64_t owner, group, umask;
} ZfAccess;

typedef struct {
	ZfTree *tree;
	ZfServices services;
	const char *store_name;
	GThreadPool *slow_calls; /* runs zf_run_slow_call() */
	ZfAccess access;
	ZfWaiting *waiting;
	bool can_map_direct;

	GMutex lock;
	GHashTable *open_files; /* an unmount may leave some so */
} ZfFileSystem;

static inline void zf_log_failure(const ZfFileSystem *system, uid_t user, const GError *error)
{
	g_autofree char *message = g_strconcat(system->store_name, ": ", error->message, NULL);

	zf_log_user_error(system->services.log, user, message);
}
