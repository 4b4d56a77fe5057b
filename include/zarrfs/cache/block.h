/*
 * A chunk, a section of one or its table (zarr/section.h), a shard's index or a manifest. Its bytes
 * are immutable; it outlives eviction while referenced.
 */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* A digest of all that decides what the bytes under an array's keys decode to. */
typedef struct {
	uint64_t words[2];
} ZfIdentity;

typedef enum {
	ZF_DECODED,
	ZF_STORED,
	ZF_CHECKED, /* no bytes: only the version that the store was found to have */
} ZfBlockForm;

#define ZF_TABLE UINT32_MAX

typedef struct {
	ZfIdentity array;
	uint64_t number;
	uint32_t generation; /* counted from 1, across the mount */
	uint32_t section;    /* 0 for all of a chunk, ZF_TABLE, or a section's number plus 1 */
	ZfBlockForm form;
	bool is_index;    /* of a shard, or a manifest */
	bool is_manifest; /* whose `array` is a digest of its own */
} ZfBlockId;

/* The hash is the same in every generation. */
guint zf_block_id_hash(const void *id);
gboolean zf_block_id_equal(const void *a, const void *b);

static inline bool zf_is_section(ZfBlockId id)
{
	return id.section != 0 && id.section != ZF_TABLE;
}

static inline ZfBlockId zf_block_id_in_form(ZfBlockId id, ZfBlockForm form)
{
	id.form = form;
	return id;
}

typedef enum { ZF_TABLE_UNUSED, ZF_TABLE_USED, ZF_TABLE_OBSOLETE } ZfTableUse;

typedef struct {
	ZfBlockId id;
	GBytes *bytes; /* NULL if the store says that there is no such object */
	char *version;
	bool is_checkable;            /* any change in the store would change the version */
	uint64_t offset;              /* of `bytes` in the chunk */
	_Atomic int64_t unread;       /* bytes that nobody has taken yet, */
	atomic_bool is_revisited;     /* and whether a reader is likely to come back for them */
	int64_t first_unread;         /* before any piece was taken */
	_Atomic uint64_t first_taken; /* the offset of the first piece, or UINT64_MAX */

	/* Of a stored form: */
	atomic_bool was_decoded;
	GBytes *_Atomic table; /* of its sections, once that has been read from it */

	/* Of a table, which has no bytes if its chunk is to be loaded whole: */
	_Atomic ZfTableUse use;

	_Atomic uint32_t sections_loaded; /* of either */
} ZfBlock;

/* Takes `bytes`. */
ZfBlock *zf_block_new(ZfBlockId id, GBytes *bytes, const char *version, int64_t unread);
ZfBlock *zf_block_ref(ZfBlock *block);
void zf_block_unref(ZfBlock *block);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfBlock, zf_block_unref)
