/* An ordinary netCDF file of what the root shows: no holes, and perhaps compressed. For one thread.
 */
#pragma once

#include "zarrfs/tree/copy.h"

/* The unlisted folder in which a mount shows such files, for the commands to copy. */
#define ZF_NO_HOLES_FOLDER ".zarrfs-no-holes"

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

/* The refusal of the classic format, for a variable in a group. */
bool zf_fail_for_groups(const char *variable, GError **error);
