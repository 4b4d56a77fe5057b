#include "zarrfs/fuse/readahead.h"

#include <unistd.h>

#include "zarrfs/base/util.h"
#include "zarrfs/view/file.h"

static bool follows_hole(const ZfHandle *handle, uint64_t offset)
{
	return offset > 0 && zf_handle_seek(handle, offset - 1, false) == offset;
}

/* The end of the chunk that the request runs past, or 0. */
static uint64_t end_passed(ZfReadahead *readahead, const ZfHandle *handle, uint64_t offset,
                           size_t size)
{
	ZF_LOCK_SCOPE(&readahead->lock);

	if (offset != readahead->next && follows_hole(handle, offset)) {
		readahead->from = offset;
		readahead->chunk_end = zf_handle_seek(handle, offset, true);
	}
	readahead->next = offset + size;
	if (size <= (size_t)getpagesize() || offset < readahead->from ||
	    offset + size <= readahead->chunk_end ||
	    offset >= readahead->chunk_end + ZF_MOST_READAHEAD)
		return 0;
	readahead->from = offset + size;
	return readahead->chunk_end;
}

bool zf_readahead_is_refused(ZfReadahead *readahead, const ZfHandle *handle, uint64_t offset,
                             size_t size)
{
	uint64_t end = end_passed(readahead, handle, offset, size), from = MAX(offset, end);

	return end > 0 && zf_handle_would_download(handle, from, offset + size - from);
}
