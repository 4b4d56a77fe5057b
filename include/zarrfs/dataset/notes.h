/*
 * What a user is told of a dataset: what netCDF omits, renames or converts, and what is in doubt.
 *
 * A note is a printable line, "SUBJECT: text". Those with one text become one line that names all
 * their subjects, so that a remark on each of 300 variables does not bury a remark on one.
 */
#pragma once

#include "zarrfs/dataset/generation.h"

/* The warnings come first. */
GPtrArray *zf_list_notes(const ZfGeneration *generation, const ZfSubset *subset,
                         size_t *warning_count);

/* For a terminal or a log: "a, b, c and 266 more: text". */
char *zf_shorten_note(const char *line);

/* Logs the first `count` lines, shortened, each after `prefix`. */
void zf_log_warnings(const GPtrArray *lines, size_t count, ZfLog *log, const char *prefix);
