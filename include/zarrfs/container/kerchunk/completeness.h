/* Kerchunk writes no Parquet file for a block without references, and an unfinished copy lacks some
 * too. */
#pragma once

#include "zarrfs/zarr/hierarchy.h"

/*
 * A warning if files are absent, or NULL. Blocks. Adds a copy of the path of each array that has
 * all its files to the set `complete`. A store that cannot be listed gets neither.
 */
char *zf_kerchunk_find_absent_files(ZfStore *store, const ZfHierarchy *hierarchy,
                                    uint64_t record_size, GHashTable *complete);
