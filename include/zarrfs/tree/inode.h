/*
 * An inode is arithmetic: the number of a view directory, a slot in that view directory, and an
 * entry of what is in that slot. View directory 0 has the inodes that outlast every generation: a
 * few for each folder of dataset_dir.h.
 */
#pragma once

#include "zarrfs/view/view.h"

#define ZF_SLOTS 40
#define ZF_VIEW_DIRS (UINT64_MAX / ZF_MAX_ENTRIES / ZF_SLOTS)

#define ZF_CONTROL_FOLDER ".zarrfs"

/* Those of a folder. The root's are their own inodes, as FUSE needs of the first. */
typedef enum {
	ZF_NO_PART,
	ZF_OWN_PART,
	ZF_CONTROL_PART,
	ZF_FIRST_REPORT_PART,
	ZF_PARTS = 16
} ZfDatasetDirPart;

/* The files of a split are the entries of its first view's slot. For answers, see handle.h. */
enum {
	ZF_FOLDER_SLOT,
	ZF_FIRST_VIEW_SLOT,
	ZF_FIRST_KEYWORD_SLOT = 9,
	ZF_ANSWER_SLOT = ZF_SLOTS - 1
};

static inline uint64_t zf_inode(uint64_t dir, size_t slot, uint64_t entry)
{
	return (dir * ZF_SLOTS + slot) * ZF_MAX_ENTRIES + entry;
}

static inline uint64_t zf_inode_dir(uint64_t inode)
{
	return inode / ZF_MAX_ENTRIES / ZF_SLOTS;
}

static inline size_t zf_inode_slot(uint64_t inode)
{
	return inode / ZF_MAX_ENTRIES % ZF_SLOTS;
}

static inline uint64_t zf_inode_entry(uint64_t inode)
{
	return inode % ZF_MAX_ENTRIES;
}

static inline uint64_t zf_dataset_dir_inode(uint64_t folder, size_t part)
{
	return folder * ZF_PARTS + part;
}

static inline uint64_t zf_inode_folder(uint64_t inode)
{
	return inode / ZF_PARTS;
}

/* ZF_NO_PART for an inode of a view directory. */
static inline size_t zf_inode_part(uint64_t inode)
{
	return inode < ZF_MAX_ENTRIES ? inode % ZF_PARTS : ZF_NO_PART;
}

static inline bool zf_is_view_slot(size_t slot)
{
	return slot >= ZF_FIRST_VIEW_SLOT && slot < ZF_FIRST_KEYWORD_SLOT;
}

static inline bool zf_inode_is_in_view(uint64_t inode)
{
	return zf_is_view_slot(zf_inode_slot(inode));
}
