/* An ordinary netCDF file of what the root shows: no holes, and perhaps compressed. For one thread.
 */
#pragma once

#include "zarrfs/export/copy.h"

typedef struct ZfExport ZfExport;

/* Lays the file out. A `deflate_level` of 0 does not compress. May block. */
ZfExport *zf_export_new(ZfTree *tree, bool is_classic, int deflate_level, GError **error);
void zf_export_free(ZfExport *export);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZfExport, zf_export_free)

/* Before compression. */
uint64_t zf_export_size(const ZfExport *export);

/* Blocks. Call once, with an empty file. */
bool zf_export_write(ZfExport *export, int file, ZfProgress *progress, void *context,
                     GError **error);
