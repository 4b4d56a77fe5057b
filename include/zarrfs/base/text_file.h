/* The lists and tables that a user names in options. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A file or a pipe, of under 64 MiB. Messages call it `what`, and never give its path. */
char *zf_read_text(const char *path, const char *what, GError **error);

/* The owner sets the first two. */
typedef struct {
	const char *rest;
	char separator;
	size_t lines_read;
} ZfCsv;

/* The trimmed cells of the next row, by RFC 4180. NULL at the end, or with an error. */
GPtrArray *zf_csv_next(ZfCsv *csv, GError **error);

/* Appends a cell that a spreadsheet will show as this text, and not take for a formula. */
void zf_csv_append_text(GString *row, const char *text);
