/* The files of .zarrfs, whose text changes. */
#pragma once

#include "zarrfs/tree/tree.h"

typedef struct {
	const char *name;
	char *(*write)(ZfTree *tree, ZfViewDir *top, bool may_block, GError **error);
	size_t size; /* if it is known without writing; else 0 */
} ZfReport;

/* NULL if the inode is no report. */
const ZfReport *zf_report_of(uint64_t inode);
