#include "zarrfs/base/text_file.h"

#include <errno.h>
#include <stdio.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define LARGEST_TEXT (64 * ZF_MIB)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

char *zf_read_text(const char *path, const char *what, GError **error)
{
	g_autoptr(FILE) file = fopen(path, "re");
	g_autofree char *text = file ? g_malloc(LARGEST_TEXT) : NULL;
	size_t size = file ? fread(text, 1, LARGEST_TEXT, file) : 0;

	if (!file || ferror(file))
		return zf_fail_null(error, FAILED, "%s cannot be read: %s", what,
		                    g_strerror(errno));
	if (size == LARGEST_TEXT || memchr(text, 0, size))
		return zf_fail_null(error, USAGE,
		                    "%s is not text of under 64 MiB; save it as UTF-8", what);
	return g_strndup(text, size);
}

/* Moves past the closing quote. False if there is none. */
static bool read_quoted(ZfCsv *csv, GString *cell)
{
	for (csv->rest++; *csv->rest; csv->rest++) {
		if (*csv->rest == '"' && *++csv->rest != '"')
			return true;
		csv->lines_read += *csv->rest == '\n';
		g_string_append_c(cell, *csv->rest);
	}
	return false;
}

/* Stops at a separator or at the end of a line. NULL if its quotes are amiss. */
static char *read_cell(ZfCsv *csv)
{
	const char ends[] = { csv->separator, '\r', '\n', '\0' };
	g_autoptr(GString) cell = g_string_new(NULL);

	csv->rest += strspn(csv->rest, " ");

	bool is_quoted = *csv->rest == '"';

	if (is_quoted && !read_quoted(csv, cell))
		return NULL;

	size_t length = strcspn(csv->rest, ends);

	if (is_quoted && strspn(csv->rest, " ") < length)
		return NULL;
	g_string_append_len(cell, csv->rest, (gssize)length);
	csv->rest += length;
	return g_strstrip(g_strdup(cell->str));
}

GPtrArray *zf_csv_next(ZfCsv *csv, GError **error)
{
	g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
	size_t line = csv->lines_read + 1;

	if (!*csv->rest)
		return NULL;
	for (;; csv->rest++) {
		char *cell = read_cell(csv);

		if (!cell)
			return zf_fail_null(error, USAGE,
			                    "line %zu: a quote is not closed where its cell ends",
			                    line);
		g_ptr_array_add(cells, cell);
		if (*csv->rest != csv->separator)
			break;
	}
	csv->rest += *csv->rest == '\r';
	csv->rest += *csv->rest == '\n';
	csv->lines_read++;
	return g_steal_pointer(&cells);
}

void zf_csv_append_text(GString *row, const char *text)
{
	const char *start = text + strspn(text, " ");
	bool needs_quotes = strpbrk(text, ",;\t\"\r\n") != NULL;

	g_string_append(row, needs_quotes ? "\"" : "");
	g_string_append(row, *start && strchr("=+-@\t\r\n", *start) ? "'" : "");
	for (; *text; text++)
		g_string_append_len(row, *text == '"' ? "\"\"" : text, 1 + (*text == '"'));
	g_string_append(row, needs_quotes ? "\"" : "");
}
