/* Gives the bytes of a view that is one file, in order, with many reads under way. */
#pragma once

#include "zarrfs/tree/operation.h"

/* Borrows the view, which has no holes, and any `deflation`, whose `ends` it fills in. */
ZfOperation *zf_copy_start(ZfTree *tree, const ZfView *view, ZfDeflation *deflation, uid_t user);
