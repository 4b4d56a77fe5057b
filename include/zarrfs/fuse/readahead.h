/*
 * Keeps the kernel's readahead from downloading the next chunk of a file. Any thread may call in.
 *
 * A long read makes the kernel ask for up to 2 MiB beyond it, and FUSE does not mark such requests.
 * But no netCDF reader goes on through the hole after a chunk, so after a jump to a chunk's start,
 * what runs past its end is readahead. If that would need a download, it is refused with EIO. No
 * reader sees the error: the kernel asks again, a page at a time, for what is really wanted.
 */
#pragma once

#include "zarrfs/tree/handle.h"

/* Of one open file that goes through the page cache. Starts as zeros, with its lock initialised. */
typedef struct {
	GMutex lock;
	uint64_t next;      /* where the last request ended */
	uint64_t from;      /* no earlier request is refused, so that no byte is refused twice */
	uint64_t chunk_end; /* of the chunk that was last jumped to, or 0 */
} ZfReadahead;

/* Is told of every request, which must lie inside the file. */
bool zf_readahead_is_refused(ZfReadahead *readahead, const ZfHandle *handle, uint64_t offset,
                             size_t size);
