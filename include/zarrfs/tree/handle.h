/*
 * The names and bytes of a mount, by inode. Any thread may call in.
 *
 * A call that takes `may_block` fails with ZF_ERROR_WOULD_BLOCK if it is false and something has to
 * be built first. No other call waits.
 */
#pragma once

#include "zarrfs/tree/inode.h"
#include "zarrfs/tree/tree.h"

typedef struct {
	ZfStat stat;
	int64_t modified;    /* of the store's metadata, in seconds since 1970 */
	uint64_t serial;     /* for stat() */
	uint32_t tag;        /* see zf_view_dir_tag() */
	bool is_report;      /* and so changes */
	bool is_replaceable; /* a refresh gives its name to another inode */
} ZfStatus;

/*
 * Sets `inode` to 0 if there is no such name. Any other must be forgotten in the end. For "." and
 * "..", which NFS asks for, `folder` may be a file, or any number from before a restart.
 */
bool zf_tree_lookup(ZfTree *tree, uint64_t folder, const char *name, bool may_block,
                    uint64_t *inode, GError **error);
void zf_tree_forget(ZfTree *tree, uint64_t inode, uint64_t lookups);

bool zf_tree_stat(ZfTree *tree, uint64_t inode, bool may_block, ZfStatus *status, GError **error);

/* An open file or folder. It keeps its view built, and a report's text as it was. */
typedef struct ZfHandle ZfHandle;

ZfHandle *zf_handle_open(ZfTree *tree, uint64_t inode, uid_t user, bool may_block, GError **error);
void zf_handle_close(ZfHandle *handle);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfHandle, zf_handle_close)

ZfStatus zf_handle_status(const ZfHandle *handle);

bool zf_handle_check_listing(const ZfHandle *handle, GError **error);

/* The name of a folder's child, or NULL past the last. */
char *zf_handle_child(const ZfHandle *handle, uint64_t index, uint64_t *serial, bool *is_folder);

/* The range must be inside the file. The handle may be closed as soon as `done` is called. */
void zf_handle_read(const ZfHandle *handle, uint64_t offset, size_t size, char *out,
                    ZfReadDone *done, void *context);

/* The next offset in a hole or in data, from one inside the file. */
uint64_t zf_handle_seek(const ZfHandle *handle, uint64_t offset, bool hole);
