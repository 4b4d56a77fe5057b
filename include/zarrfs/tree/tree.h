/*
 * The names and inodes of a mount.
 *
 * An inode is arithmetic, so there is no table to grow. A refresh starts a generation with new
 * inodes, and an old one lasts while the kernel knows any inode of it. Any thread may call in.
 */
#pragma once

#include "zarrfs/tree/generation.h"

#define ZF_ROOT_INODE 1

typedef struct ZfTree ZfTree;

/* Blocks until the metadata has been read. Borrows the options. */
ZfTree *zf_tree_open(const ZfServices *services, const ZfTreeOptions *options, GError **error);

/* Stops the store, and ends the reads under way, whose callbacks still run. */
void zf_tree_free(ZfTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfTree, zf_tree_free)

/* For one thread only. The first blocks, and changes nothing if it fails; the second frees the
 * past. */
bool zf_tree_refresh(ZfTree *tree, GError **error);
void zf_tree_sweep(ZfTree *tree);

/* Returns 0 if there is no such name. Each inode returned must be forgotten in the end. */
uint64_t zf_tree_lookup(ZfTree *tree, uint64_t folder, const char *name);
void zf_tree_forget(ZfTree *tree, uint64_t inode, uint64_t lookups);

/* A view is built when it is first looked up, which may block. Until then its inode is of no use.
 */
bool zf_tree_is_ready(ZfTree *tree, uint64_t inode);
bool zf_tree_make_ready(ZfTree *tree, uint64_t inode, GError **error);

/* Whether a refresh gives this inode's name to another. */
bool zf_tree_is_replaceable(uint64_t inode);

/* When the store's metadata was last changed, in seconds since 1970. */
int64_t zf_tree_modified(ZfTree *tree, uint64_t inode);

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
