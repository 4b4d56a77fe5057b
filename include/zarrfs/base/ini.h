/*
 * The lines of an INI file, but for empty ones and comments. GKeyFile knows no ";" comments, merges
 * repeats, drops keys such as "sel[lat]", and quotes what it cannot parse.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Its texts are trimmed, and lie in the file's. */
typedef struct {
	size_t number, indent;
	bool is_heading;
	char *name;     /* of the section or the key; or the whole line */
	char separator; /* after the name: "]", "=", ":", or NUL if there is none */
	char *value;    /* what follows that */

	char *rest; /* of the file */
} ZfIniLine;

/* The state before the first line. The text is cut up as it is read. */
ZfIniLine zf_ini_start(char *text);

/* False at the end. */
bool zf_ini_next(ZfIniLine *line);

/* The same for a plain list: gives the whole line, trimmed, or NULL. */
char *zf_ini_next_whole(ZfIniLine *line);
