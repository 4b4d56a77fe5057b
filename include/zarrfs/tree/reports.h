/* The files of .zarrfs, whose text changes. */
#pragma once

#include "zarrfs/tree/tree.h"

typedef struct {
	const char *name;
	char *(*write)(ZfTree *tree, ZfPlace *top);
} ZfReport;

/* NULL past the last. */
const ZfReport *zf_report_at(uint64_t index);
