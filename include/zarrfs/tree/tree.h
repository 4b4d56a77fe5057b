/*
 * The names and inodes of a mount.
 *
 * An inode is arithmetic, a view's number and an entry of that view, so there is no table to grow
 * and nothing to forget. Views are built when they are first looked up. Any thread may call in, and
 * only a lookup for which zf_tree_lookup_may_block() holds can wait.
 */
#pragma once

#include "zarrfs/tree/source.h"

#define ZF_ROOT_INODE 1

typedef struct {
	bool no_consolidated;
	ZfViewOptions view;
	ZfEngineOptions engine;
} ZfTreeOptions;

typedef struct ZfTree ZfTree;

/* Blocks until the metadata has been read. Borrows the options. */
ZfTree *zf_tree_open(const ZfServices *services, const ZfTreeOptions *options, GError **error);

/* Stops the store, and ends the reads under way, whose callbacks still run. */
void zf_tree_free(ZfTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfTree, zf_tree_free)

/* When the store's metadata was last changed, in seconds since 1970. */
int64_t zf_tree_modified(const ZfTree *tree);

bool zf_tree_lookup_may_block(ZfTree *tree, uint64_t folder, const char *name);

/* Returns 0, with no error, if there is no such name. */
uint64_t zf_tree_lookup(ZfTree *tree, uint64_t folder, const char *name, GError **error);

ZfStat zf_tree_stat(ZfTree *tree, uint64_t inode);

bool zf_tree_check_listing(ZfTree *tree, uint64_t folder, GError **error);

/* The name of a folder's child, or NULL past the last. Builds no view. */
char *zf_tree_child(ZfTree *tree, uint64_t folder, uint64_t index, uint64_t *inode,
                    bool *is_folder);

/* The files of .zarrfs change. This is the text of one at this moment, or NULL for other inodes. */
char *zf_tree_report(ZfTree *tree, uint64_t inode);
bool zf_tree_is_report(uint64_t inode);

/* The range must be inside the file. `handle` tells one opening of a file from another. */
void zf_tree_read(ZfTree *tree, uint64_t inode, uint64_t handle, uint64_t offset, size_t size,
                  char *out, ZfReadDone *done, void *context);

/* The next offset in a hole or in data, from one inside the file. */
uint64_t zf_tree_seek(ZfTree *tree, uint64_t inode, uint64_t offset, bool hole);
