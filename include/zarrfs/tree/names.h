/* The names in a mount's folders. Any thread may call in. */
#pragma once

#include "zarrfs/tree/handle.h"

/*
 * Sets `inode` to 0 if there is no such name. Any other must be forgotten in the end. For "." and
 * "..", which NFS asks for, `folder` may be a file, or any number from before a restart.
 */
bool zf_tree_lookup(ZfTree *tree, uint64_t folder, const char *name, ZfCaller caller,
                    uint64_t *inode, GError **error);
void zf_tree_forget(ZfTree *tree, uint64_t inode, uint64_t lookups);

/* The name of a folder's child, or NULL past the last. */
char *zf_handle_child(const ZfHandle *handle, uint64_t index, uint64_t *serial, bool *is_folder);
