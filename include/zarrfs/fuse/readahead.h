/*
 * Keeps the kernel's readahead from downloading the next chunk of a file. Any thread may call in.
 *
 * A long read makes the kernel ask for up to 2 MiB beyond it, and FUSE does not mark such requests.
 * But no netCDF reader goes on through the hole after a chunk, so after a jump to a chunk's start,
 * what runs past its end is readahead. If that would need a download, it is refused with EIO. No
 * reader sees the error: the kernel asks again, a page at a time, for what is really wanted.
 *
 * Readers of one file share its pages, so the kernel may read ahead through another open file than
 * the one that jumped. And several workers take its requests, so they are seen in any order.
 */
#pragma once

#include "zarrfs/tree/handle.h"

/* The open files of a mount. */
typedef struct {
	GMutex lock;
	GHashTable *by_inode; /* of ZfInodeReads, which it frees with g_free() */
} ZfReadahead;

typedef struct ZfInodeReads ZfInodeReads;

/* One of them. Guarded by the lock of `all`. */
typedef struct {
	ZfReadahead *all;
	const ZfHandle *handle;
	ZfInodeReads *reads; /* shared with the other open files of its inode */
	uint64_t next;       /* where the last request ended */
} ZfFileReadahead;

void zf_readahead_add(ZfReadahead *all, ZfFileReadahead *file, const ZfHandle *handle);
void zf_readahead_remove(ZfFileReadahead *file);

/*
 * Where in a request the suspected readahead begins, or 0. Is told of every request through the
 * page cache, which must lie inside the file.
 */
uint64_t zf_readahead_start(ZfFileReadahead *file, uint64_t offset, size_t size);
