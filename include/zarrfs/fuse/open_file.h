/* Open files and their reads: whether they go through the page cache, and how they are answered. */
#pragma once

#include "zarrfs/export/pipe.h"
#include "zarrfs/fuse/file_system.h"

#define ZF_LARGEST_READ ZF_MIB

/* What `fh` points to. Counted, since the read of a killed reader outlasts its file. */
typedef struct {
	ZfHandle *handle;
	bool is_direct;
	ZfFileReadahead readahead;
	ZfPipe pipe; /* for the operation of its handle */
	ZfUserStats *user_stats;
	atomic_bool is_open; /* orders its making before its use, as the kernel does unseen */
} ZfOpenFile;

/* Takes the handle. Fails only with ZF_ERROR_WOULD_BLOCK. */
ZfOpenFile *zf_open_file_new(ZfFileSystem *system, ZfHandle *handle, const struct fuse_ctx *caller,
                             bool may_block, GError **error);
void zf_open_file_unref(void *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfOpenFile, zf_open_file_unref)

/* Returns a reference, since the kernel may release the file as soon as it has its reply. */
ZfOpenFile *zf_open_file_of(const struct fuse_file_info *info);

/* A reader may ask for direct I/O by itself, with O_DIRECT. */
void zf_open_file_read(ZfOpenFile *file, fuse_req_t request, uint64_t offset, size_t size,
                       bool is_direct);
