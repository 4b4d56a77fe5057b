/* Writes a view that is one file into a real one, in order, with many reads under way. */
#pragma once

#include "zarrfs/base/progress.h"
#include "zarrfs/tree/tree.h"

typedef struct {
	int file;               /* which is written from its start */
	ZfDeflation *deflation; /* or NULL; its `ends` are filled in */
	ZfProgress *progress;   /* or NULL; it counts the view's bytes */
	void *context;
} ZfCopyOutput;

/* Blocks, and stops at the first failure. The view has no holes. */
bool zf_copy_view(ZfTree *tree, const ZfView *view, const ZfCopyOutput *output, GError **error);
