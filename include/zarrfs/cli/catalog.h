/* An administrator's list of datasets: an INI file, in which each section is a folder of the mount.
 */
#pragma once

#include "zarrfs/cli/options.h"

/*
 * A list of ZfOffer. Each starts from the options of the command line, and its relative paths from
 * the folder. Only a text that is no INI file fails: a section at fault gives an offer that says
 * so.
 */
GPtrArray *zf_parse_catalog(const char *text, const char *folder, const ZfOptions *given, ZfIo *io,
                            GError **error);

/* Gives the tree the offers of the file that the ZfOptions name, and logs their faults. */
bool zf_read_catalog(ZfTree *tree, const void *options, GError **error);
