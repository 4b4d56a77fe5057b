/*
 * The blocks that memory or the spill file holds, by id. No lock: its owner's covers it.
 *
 * A block serves the generation that loaded it, and others that have found its version in the
 * store. Their order says nothing: a version may come back, and a mount may show several revisions.
 */
#pragma once

#include "zarrfs/cache/block.h"

#define ZF_MOST_ADOPTERS 3 /* of a block; one that is pushed out checks the version again */

/* Its owner embeds it, and sets the first two. The others start as zeros. */
typedef struct ZfBlockRow {
	ZfBlockId id;        /* first, as the key */
	const char *version; /* NULL unless any change in the store would show in it */

	uint32_t adopters[ZF_MOST_ADOPTERS]; /* generations, the latest first; 0 is none */
	struct ZfBlockRow *next;             /* of the same block, in an earlier version */
} ZfBlockRow;

/* It borrows its rows. */
GHashTable *zf_block_table_new(void);

void zf_block_table_add(GHashTable *table, ZfBlockRow *row);

/* The row need not be there. */
void zf_block_table_remove(GHashTable *table, ZfBlockRow *row);

/* One that serves the generation of `id`, or NULL. */
ZfBlockRow *zf_block_table_find(GHashTable *table, ZfBlockId id);

/* One of any generation that has this version; for NULL, the last that was added with a version. */
ZfBlockRow *zf_block_table_find_version(GHashTable *table, ZfBlockId id, const char *version);

/* For a generation that has found the row's version in the store. */
void zf_block_row_adopt(ZfBlockRow *row, uint32_t generation);
