/* Asks a running mount about one of its folders, so that no address or credentials are needed. */
#pragma once

#include "zarrfs/base/json.h"

/* Whether the path, or as much of it as exists, lies in a mount and outside its Zarr views. */
bool zf_is_in_mount(const char *path);

/*
 * Reads one of the answers of tree/reports.h, in `folders` below such a path. For a path that does
 * not exist, the error says why.
 */
cJSON *zf_ask_mount(const char *path, const char *folders, const char *answer, GError **error);

/* A file of the mount whose size is not known beforehand; or NULL. */
char *zf_read_report(const char *path);
