/*
 * What a user is told of a dataset: what netCDF omits, renames or converts, and what is in doubt.
 *
 * A note is a printable line, "SUBJECT: text". Those with one text become one line that names all
 * their subjects, so that a remark on each of 300 variables does not bury a remark on one.
 */
#pragma once

#include "zarrfs/dataset/generation.h"

typedef struct {
	GPtrArray *lines;
	size_t warning_count; /* they come first */
} ZfNoteList;

ZfNoteList zf_list_notes(const ZfGeneration *generation, const ZfSubset *subset);
void zf_note_list_clear(ZfNoteList *list);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ZfNoteList, zf_note_list_clear)

/* For a terminal or a log: "a, b, c and 266 more: text". */
char *zf_shorten_note(const char *line);

/* Logs the warnings, shortened, each after `prefix`. */
void zf_log_warnings(const ZfNoteList *list, ZfLog *log, const char *prefix);
