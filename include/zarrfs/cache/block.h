/*
 * A chunk or shard index. Its bytes are immutable; it outlives eviction while referenced.
 */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
	const void *owner;
	uint64_t number;
	enum {
		ZF_DECODED,
		ZF_STORED,
		ZF_SECTION, /* decoded, but only a part */
		ZF_CHECKED, /* no bytes: only the version that the store was found to have */
	} form;
	uint32_t section;
} ZfBlockId;

guint zf_block_id_hash(const void *id);
gboolean zf_block_id_equal(const void *a, const void *b);

typedef struct {
	ZfBlockId id;
	GBytes *bytes; /* NULL if the store says that there is no such object */
	char *version;
	_Atomic int64_t unread; /* bytes that nobody has taken yet, which are worth spilling */
	uint64_t offset;        /* of `bytes` in the chunk */

	/* Of a stored form: */
	atomic_bool was_decoded;
	_Atomic uint64_t decoded_in_sections; /* bytes */
} ZfBlock;

/* Takes `bytes`. */
ZfBlock *zf_block_new(ZfBlockId id, GBytes *bytes, const char *version, int64_t unread);
ZfBlock *zf_block_ref(ZfBlock *block);
void zf_block_unref(ZfBlock *block);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfBlock, zf_block_unref)
