/* A handle from the inside, for handle.c and names.c. */
#pragma once

#include "zarrfs/tree/handle.h"
#include "zarrfs/tree/reports.h"

struct ZfHandle {
	ZfTree *tree;
	uint64_t inode;
	ZfViewDir *dir;
	char *report;

	/* Inside a view. */
	ZfBuilt *built;
	const ZfView *view;
	uint64_t entry;
	ZfReader reader;
};

/* The first only holds the inode's view directory, which is NULL if there is none. The second may
 * build. */
ZfHandle *zf_handle_begin(ZfTree *tree, uint64_t inode);
bool zf_handle_complete(ZfHandle *handle, bool may_block, GError **error);

/* Of an inode in the handle's view directory. */
uint64_t zf_handle_serial(const ZfHandle *handle, uint64_t inode);
