/* Asks a running mount about one of its folders, so that no address or credentials are needed. */
#pragma once

#include "zarrfs/cli/options.h"

/* Whether the one address, or as much of it as exists, lies in a mount and outside its Zarr views.
 */
bool zf_names_mounted_folder(const ZfOptions *options);

/*
 * Reads one of the answers of tree/reports.h, in `folders` below such a path. For a path that does
 * not exist, the error says why.
 */
cJSON *zf_ask_mount(const char *path, const char *folders, const char *answer, GError **error);

/* A file of the mount whose size is not known beforehand; or NULL. */
char *zf_read_report(const char *path);

/* The real path of those folders. */
char *zf_find_mounted_folder(const char *path, const char *folders, GError **error);

/* The latest of the user's errors in the dataset that a folder belongs to; or NULL. */
char *zf_latest_mount_error(const char *folder);
