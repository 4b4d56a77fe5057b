/* The operations of a FUSE session, and its user data. */
#pragma once

#include "zarrfs/fuse/failures.h"
#include "zarrfs/fuse/readahead.h"
#include "zarrfs/fuse/waiting.h"

typedef struct {
	ZfTree *tree;
	ZfReadahead readahead;
	ZfWaiting *waiting;
	ZfFailures failures;
	bool can_map_direct;

	GMutex lock;
	GHashTable *open_files; /* an unmount may leave some so */
} ZfFileSystem;

/* They only translate, and no worker waits on the network. */
extern const struct fuse_lowlevel_ops zf_operations;

/* Adds those that would change something. */
void zf_refuse_writing(struct fuse_lowlevel_ops *operations);

static inline void zf_log_failure(const ZfHandle *handle, uid_t user, const GError *error)
{
	g_autofree char *prefix = zf_tree_prefix(handle->tree, handle->folder);
	g_autofree char *message = g_strconcat(prefix, error->message, NULL);

	zf_log_user_error(handle->tree->services.log, user,
	                  zf_users_name(handle->tree->services.users, user), message);
}
