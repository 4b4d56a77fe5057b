/* The folders of a bucket, a web server or a local tree. Any thread may call in. */
#pragma once

#include "zarrfs/tree/dataset_dir.h"

/*
 * Blocks, and needs the folder's `entering`. Unless it finds a store, which makes the folder a
 * dataset's, it gives the folder its listing.
 */
bool zf_browse(ZfDatasetDir *folder, GError **error);

/* Drops the folder's listing if it was made before this time. */
void zf_expire_listing(ZfDatasetDir *folder, gint64 before);
