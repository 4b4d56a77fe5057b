#include "zarrfs/fuse/readahead.h"

#include <unistd.h>

#include "zarrfs/base/util.h"
#include "zarrfs/view/file.h"

struct ZfReadahead {
	GMutex lock;
	GHashTable *by_inode; /* of GQueue */
};

ZfReadahead *zf_readahead_new(void)
{
	ZfReadahead *all = g_new(ZfReadahead, 1);

	g_mutex_init(&all->lock);
	all->by_inode = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	return all;
}

void zf_readahead_free(ZfReadahead *all)
{
	g_hash_table_destroy(all->by_inode);
	g_mutex_clear(&all->lock);
	g_free(all);
}

static GQueue *files_of_inode_locked(const ZfFileReadahead *file)
{
	return g_hash_table_lookup(file->all->by_inode, GSIZE_TO_POINTER(file->handle->inode));
}

void zf_readahead_add(ZfReadahead *all, ZfFileReadahead *file, const ZfHandle *handle)
{
	ZF_LOCK_SCOPE(&all->lock);

	*file = (ZfFileReadahead){ .all = all, .handle = handle, .link.data = file };
	if (!files_of_inode_locked(file))
		g_hash_table_insert(all->by_inode, GSIZE_TO_POINTER(handle->inode),
		                    g_new0(GQueue, 1));
	g_queue_push_head_link(files_of_inode_locked(file), &file->link);
}

void zf_readahead_remove(ZfFileReadahead *file)
{
	ZF_LOCK_SCOPE(&file->all->lock);
	GQueue *files = files_of_inode_locked(file);

	g_queue_unlink(files, &file->link);
	if (files->length == 0)
		g_hash_table_remove(file->all->by_inode, GSIZE_TO_POINTER(file->handle->inode));
}

static bool has_jumped_near(const ZfFileReadahead *file, uint64_t offset)
{
	return file->chunk_end > 0 && offset >= file->from &&
	       offset < file->chunk_end + ZF_MOST_READAHEAD;
}

/* The open file whose jump explains a request, or NULL. */
static ZfFileReadahead *find_jumper_locked(ZfFileReadahead *file, uint64_t offset)
{
	if (has_jumped_near(file, offset))
		return file;
	for (const GList *other = files_of_inode_locked(file)->head; other; other = other->next)
		if (has_jumped_near(other->data, offset))
			return other->data;
	return NULL;
}

/* The end of the chunk that the request runs past, or 0. */
static uint64_t end_passed(ZfFileReadahead *file, uint64_t offset, size_t size)
{
	bool follows_hole = offset > 0 && zf_handle_seek(file->handle, offset - 1, false) == offset;
	uint64_t chunk_end = follows_hole ? zf_handle_seek(file->handle, offset, true) : 0;
	ZF_LOCK_SCOPE(&file->all->lock);

	if (offset != file->next && follows_hole) {
		file->from = offset;
		file->chunk_end = chunk_end;
	}
	file->next = offset + size;

	ZfFileReadahead *jumper = find_jumper_locked(file, offset);

	if (!jumper || size <= (size_t)getpagesize() || offset + size <= jumper->chunk_end)
		return 0;
	for (const GList *other = files_of_inode_locked(file)->head; other; other = other->next)
		if (has_jumped_near(other->data, offset))
			((ZfFileReadahead *)other->data)->from = offset + size;
	return jumper->chunk_end;
}

bool zf_readahead_is_refused(ZfFileReadahead *file, uint64_t offset, size_t size)
{
	uint64_t end = end_passed(file, offset, size), from = MAX(offset, end);

	return end > 0 && zf_handle_would_download(file->handle, from, offset + size - from);
}
