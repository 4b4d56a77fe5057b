/* Reads a netCDF file of a running mount, for `export` and `warm`. */
#pragma once

#include "zarrfs/base/progress.h"
#include "zarrfs/cli/mounted.h"

/* The path of the first of these files that the folder offers, as one without holes. */
char *zf_find_mounted_file(const ZfOptions *options, const char *const *names, GError **error);

/* Reads such a file, and writes it to `out` unless that is negative. */
bool zf_copy_mounted_file(const char *path, int out, ZfProgress *progress, void *context,
                          GError **error);
