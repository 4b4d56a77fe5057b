/*
 * When folders are listed, and their datasets opened, refreshed and closed. Any thread may call in.
 *
 * Only a caller that needs a folder waits for it. A failure is given again for a few seconds, so
 * that a server which is down is not asked by each of them in turn.
 */
#pragma once

#include "zarrfs/tree/tree.h"

/* Blocks until the folder is listed or its dataset open; or, without `opens`, known to be one. */
bool zf_enter_folder(ZfTree *tree, ZfDatasetDir *folder, bool opens, ZfCaller caller,
                     GError **error);

/* The top of a dataset's current generation, held; or NULL if it is not open. */
ZfViewDir *zf_hold_top(ZfTree *tree, ZfDatasetDir *folder);

/* Blocks, and changes nothing if it fails. For one thread at a time in each folder. */
bool zf_refresh_dataset(ZfTree *tree, ZfDatasetDir *folder, GError **error);

/* For a tree that is not mounted. */
void zf_close_dataset(ZfTree *tree, ZfDatasetDir *folder);

/*
 * Closes datasets that are withdrawn, and the idle ones that do not fit in `room`. For those that
 * the kernel still holds, it adds ZfNames for it to forget. Returns the bytes of the idle ones that
 * are still open.
 */
size_t zf_close_datasets(ZfTree *tree, GPtrArray *folders, size_t room, GPtrArray *names);
