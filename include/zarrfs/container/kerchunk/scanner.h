/*
 * Reads JSON as a stream, for texts too large to hold. Unlike the JSON libraries, it keeps a NUL in
 * a string and passes Python's bare NaN. For one thread.
 *
 * The first failure stands in `error`, and after it the text seems to have ended.
 */
#pragma once

#include "zarrfs/container/kerchunk/text_source.h"

/* The owner sets the first. The others start as zeros. */
typedef struct {
	ZfTextSource *source;
	const char *at, *end;
	uint64_t passed; /* bytes, up to `end` */
	GError *error;
} ZfScanner;

/* Fails it, saying what was expected where. Returns false. */
bool zf_scan_expected(ZfScanner *scanner, const char *what);

/* The next character that is not white space, or EOF. */
int zf_scan_peek(ZfScanner *scanner);

/* Passes that character if it is this one. */
bool zf_scan_skip(ZfScanner *scanner, char character);

/* These replace the contents of `out`: with a string's bytes, or with the text of any value. */
bool zf_scan_string(ZfScanner *scanner, GString *out);
bool zf_scan_text(ZfScanner *scanner, GString *out);

/* Goes to the value of an object's next member. False at the object's end, which it passes. */
bool zf_scan_member(ZfScanner *scanner, bool is_first, GString *key);
