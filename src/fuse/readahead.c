#include "zarrfs/fuse/readahead.h"

#include <unistd.h>

#include "zarrfs/base/util.h"
#include "zarrfs/view/file.h"

#define REMEMBERED 64

typedef struct {
	uint64_t start, end;
} Range;

typedef struct {
	Range ranges[REMEMBERED];
	size_t count; /* of all that were ever added */
} Recent;

struct ZfInodeReads {
	unsigned open_files;
	Recent jumps;    /* each to the end of its chunk */
	Recent suspects; /* the requests that ran past such an end */
};

void zf_readahead_add(ZfReadahead *all, ZfFileReadahead *file, const ZfHandle *handle)
{
	ZF_LOCK_SCOPE(&all->lock);
	ZfInodeReads *reads = g_hash_table_lookup(all->by_inode, GSIZE_TO_POINTER(handle->inode));

	if (!reads) {
		reads = g_new0(ZfInodeReads, 1);
		g_hash_table_insert(all->by_inode, GSIZE_TO_POINTER(handle->inode), reads);
	}
	reads->open_files++;
	*file = (ZfFileReadahead){ .all = all, .handle = handle, .reads = reads };
}

void zf_readahead_remove(ZfFileReadahead *file)
{
	ZF_LOCK_SCOPE(&file->all->lock);

	if (--file->reads->open_files == 0)
		g_hash_table_remove(file->all->by_inode, GSIZE_TO_POINTER(file->handle->inode));
}

static Range remember(Recent *recent, uint64_t start, uint64_t end)
{
	return recent->ranges[recent->count++ % REMEMBERED] = (Range){ start, end };
}

/* Of the ranges that overlap [start, end), the one that ends last; or one that ends at 0. */
static Range find(const Recent *recent, uint64_t start, uint64_t end)
{
	Range found = { 0 };

	for (size_t i = 0; i < MIN(recent->count, REMEMBERED); i++)
		if (recent->ranges[i].start < end && recent->ranges[i].end > MAX(start, found.end))
			found = recent->ranges[i];
	return found;
}

/* Readahead can begin at a chunk's start by chance, and be seen before or after its neighbour. */
static bool continues_locked(const ZfFileReadahead *file, Range jump, uint64_t offset)
{
	return (file->next > jump.start && file->next < jump.end) ||
	       find(&file->reads->suspects, offset - 1, offset).end == offset;
}

uint64_t zf_readahead_start(ZfFileReadahead *file, uint64_t offset, size_t size)
{
	const ZfHandle *handle = file->handle;
	bool is_long = size > (size_t)getpagesize();
	bool starts_chunk = offset > 0 && zf_handle_seek(handle, offset - 1, false) == offset;
	uint64_t start = starts_chunk ? offset : offset - MIN(offset, size), end = offset + size;
	uint64_t chunk_end = zf_handle_seek(handle, start, true);
	ZF_LOCK_SCOPE(&file->all->lock);
	ZfInodeReads *reads = file->reads;
	Range jump = find(&reads->jumps, offset - MIN(offset, ZF_MOST_READAHEAD), offset + 1);

	/* The second request of a jump may be seen before the first, and then stands for it. */
	bool is_jump = starts_chunk ? !(is_long && continues_locked(file, jump, offset))
	                            : is_long && chunk_end >= offset && chunk_end < end;

	if (is_jump && offset != file->next && chunk_end != jump.end)
		jump = remember(&reads->jumps, start, chunk_end);
	file->next = end;

	/* No byte is refused twice, since the second request is the reader's own. */
	if (!is_long || !jump.end || end <= jump.end || find(&reads->suspects, offset, end).end)
		return 0;
	remember(&reads->suspects, offset, end);
	return MAX(offset, jump.end);
}
