#include "zarrfs/cache/block.h"

#include "zarrfs/base/util.h"

guint zf_block_id_hash(const void *id)
{
	const ZfBlockId *block = id;

	return zf_hash_mix((uintptr_t)block->owner * 1021 + 4 * block->number + block->form +
	                   ((uint64_t)block->section << 24));
}

gboolean zf_block_id_equal(const void *a, const void *b)
{
	const ZfBlockId *one = a, *other = b;

	return one->owner == other->owner && one->number == other->number &&
	       one->form == other->form && one->section == other->section;
}

ZfBlock *zf_block_new(ZfBlockId id, GBytes *bytes, const char *version, int64_t unread)
{
	ZfBlock *block = g_atomic_rc_box_new(ZfBlock);

	*block = (ZfBlock){ id, bytes, g_strdup(version), unread };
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
	g_free(block->version);
}

void zf_block_unref(ZfBlock *block)
{
	g_atomic_rc_box_release_full(block, clear_block);
}
