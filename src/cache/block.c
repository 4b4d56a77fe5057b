#include "zarrfs/cache/block.h"

#include "zarrfs/base/util.h"

guint zf_block_id_hash(const void *id)
{
	const ZfBlockId *block = id;

	return zf_hash_mix(block->array.words[1] + 8 * block->number +
	                   4 * (uint64_t)block->is_index + block->form +
	                   ((uint64_t)block->section << 24));
}

gboolean zf_block_id_equal(const void *a, const void *b)
{
	const ZfBlockId *one = a, *other = b;

	return one->array.words[0] == other->array.words[0] &&
	       one->array.words[1] == other->array.words[1] && one->number == other->number &&
	       one->generation == other->generation && one->form == other->form &&
	       one->section == other->section && one->is_index == other->is_index;
}

ZfBlock *zf_block_new(ZfBlockId id, GBytes *bytes, const char *version, int64_t unread)
{
	ZfBlock *block = g_atomic_rc_box_new(ZfBlock);

	*block = (ZfBlock){ .id = id,
		            .bytes = bytes,
		            .version = g_strdup(version),
		            .unread = unread,
		            .first_unread = unread,
		            .first_taken = UINT64_MAX };
	return block;
}

ZfBlock *zf_block_ref(ZfBlock *block)
{
	return g_atomic_rc_box_acquire(block);
}

static void clear_block(void *data)
{
	ZfBlock *block = data;

	g_bytes_unref(block->bytes);
	g_bytes_unref(block->table);
	g_free(block->version);
}

void zf_block_unref(ZfBlock *block)
{
	g_atomic_rc_box_release_full(block, clear_block);
}
