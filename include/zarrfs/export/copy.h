/* Gives the bytes of a view that is one file, in order, with many reads under way. */
#pragma once

#include "zarrfs/tree/operation.h"

/* The view has no holes, and is borrowed. So is `deflation`, or NULL, whose `ends` are filled in.
 */
ZfOperation *zf_copy_start(ZfTree *tree, const ZfView *view, ZfDeflation *deflation, uid_t user);
