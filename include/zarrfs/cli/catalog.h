/* An administrator's list of datasets: an INI file, each section of which is a mounted folder. */
#pragma once

#include "zarrfs/cli/options.h"

/*
 * A list of ZfDatasetSpec. Each starts from the options of the command line, and its relative paths
 * from the folder of `path`. Only a text that is no catalogue fails: a section at fault gives a
 * spec that says so, or none. `faults` gets a message for each such section.
 */
GPtrArray *zf_parse_catalog(const char *text, size_t size, const char *path, const ZfOptions *given,
                            ZfIo *io, GPtrArray *faults, GError **error);

/*
 * Gives the tree the specs of the file that the options name, and adds their faults to a list.
 * Without one, any fault leaves the tree as it is, since it would take a dataset from its users.
 */
bool zf_read_catalog(ZfTree *tree, const ZfOptions *options, GPtrArray *faults, GError **error);

/* Prints which entries open, and fails if one does not. */
bool zf_check_catalog(const ZfOptions *options, GError **error);
