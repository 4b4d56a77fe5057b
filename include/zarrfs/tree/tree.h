/*
 * What a mount holds: generations of the store, the view directories in them, and their views.
 *
 * A refresh starts a generation with new inodes, and an old one lasts while the kernel knows any
 * inode of it. handle.h gives it names and bytes. Any thread may call in.
 */
#pragma once

#include "zarrfs/tree/dir_table.h"
#include "zarrfs/tree/view_cache.h"

typedef struct {
	bool no_views;
	bool is_mounted; /* and not only described by a command */
	char *expected;  /* fingerprint, or NULL */
	ZfContainerOptions container;
	ZfViewOptions view;
	ZfEngineOptions engine;
} ZfTreeOptions;

typedef struct {
	ZfServices services;
	ZfOrigin origin;
	const ZfTreeOptions *options;
	ZfEngine *engine;
	ZfValues values;
	ZfFrozenShapes *frozen_shapes;
	ZfDirTable *dir_table;
	ZfViewCache *view_cache;
	gint64 opened_at;
	uint64_t generations;
	_Atomic uint64_t last_reader;
} ZfTree;

/* Blocks until the metadata has been read. Borrows the store and the options. */
ZfTree *zf_tree_open(const ZfServices *services, ZfStore *store, const ZfTreeOptions *options,
                     GError **error);

/* Stops the store, and ends the reads under way, whose callbacks still run. */
void zf_tree_free(ZfTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfTree, zf_tree_free)

/* For one thread only. The first blocks, and changes nothing if it fails; the second frees the
 * past. */
bool zf_tree_refresh(ZfTree *tree, GError **error);
void zf_tree_sweep(ZfTree *tree);

/* The root, and the arrays that it shows. Only for a tree that is never refreshed. */
ZfViewDir *zf_tree_top(ZfTree *tree);
ZfSource *zf_tree_source(ZfTree *tree);

#define ZF_FINGERPRINT_LENGTH 32

/*
 * The next three fail with ZF_ERROR_WOULD_BLOCK where they would
 * have to build and may not block.
 */

/* A digest of the layouts of a top's views. */
char *zf_tree_fingerprint(ZfTree *tree, ZfViewDir *top, bool may_block, GError **error);

/* The view of a held view directory that has this inode, to be returned to the view cache. */
ZfBuilt *zf_tree_view(ZfTree *tree, ZfViewDir *dir, uint64_t inode, bool may_block, GError **error);

/* The view directory that a name in a keyword's folder stands for, held. A bad name is a usage
 * error. */
ZfViewDir *zf_tree_view_dir(ZfTree *tree, ZfViewDir *parent, const ZfKeyword *keyword,
                            const char *name, bool may_block, GError **error);
