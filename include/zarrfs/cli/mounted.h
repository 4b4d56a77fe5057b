/* Asks a running mount about one of its folders, so that no address or credentials are needed. */
#pragma once

#include "zarrfs/cli/options.h"
#include "zarrfs/report/reports.h"

/* Whether the one address, as far as it exists, lies in a mount and outside its Zarr views. */
bool zf_names_mounted_folder(const ZfOptions *options);

/*
 * The path of one of the answers of report/reports.h, in the folder that the address, the options
 * and the arguments make. For a folder that does not exist, the error says why.
 */
char *zf_find_answer(const ZfOptions *options, ZfAnswer answer, const cJSON *arguments,
                     GError **error);

/* After a call on this path has failed: the mount's own error takes the place of the one given. */
void zf_ask_why(const char *path, GError **error);

/* A file of the mount whose size is not known beforehand. */
char *zf_read_report(const char *path, GError **error);
