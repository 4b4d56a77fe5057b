/* A mount that another program has made need not be read-only, so these requests may arrive. */
#include "zarrfs/fuse/file_system.h"

#include <errno.h>
#include <unistd.h>

#define REFUSAL(name, ...)                                                       \
	static void on_##name(fuse_req_t request, fuse_ino_t inode, __VA_ARGS__) \
	{                                                                        \
		fuse_reply_err(request, EROFS);                                  \
	}

REFUSAL(setattr, struct stat *status, int changed, struct fuse_file_info *file)
REFUSAL(mknod, const char *name, mode_t mode, dev_t device)
REFUSAL(mkdir, const char *name, mode_t mode)
REFUSAL(remove, const char *name)
REFUSAL(rename, const char *name, fuse_ino_t folder, const char *new_name, unsigned flags)
REFUSAL(link, fuse_ino_t folder, const char *name)
REFUSAL(setxattr, const char *name, const char *value, size_t size, int flags)

static void on_symlink(fuse_req_t request, const char *target, fuse_ino_t folder, const char *name)
{
	fuse_reply_err(request, EROFS);
}

static void on_access(fuse_req_t request, fuse_ino_t inode, int wanted)
{
	fuse_reply_err(request, wanted & W_OK ? EROFS : 0);
}

/* The kernel creates a file by mknod, where there is no `create`. */
void zf_refuse_writing(struct fuse_lowlevel_ops *operations)
{
	operations->setattr = on_setattr;
	operations->mknod = on_mknod;
	operations->mkdir = on_mkdir;
	operations->unlink = operations->rmdir = operations->removexattr = on_remove;
	operations->symlink = on_symlink;
	operations->rename = on_rename;
	operations->link = on_link;
	operations->setxattr = on_setxattr;
	operations->access = on_access;
}
