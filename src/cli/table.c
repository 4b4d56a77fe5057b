#include "zarrfs/cli/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "zarrfs/base/log.h"
#include "zarrfs/base/units.h"
#include "zarrfs/base/util.h"

#define BOLD "\033[1m"
#define GREEN "\033[32m"
#define PLAIN "\033[0m"

struct ZfTable {
	GString *sides; /* a character for each column */
	GPtrArray *cells;
	GHashTable *marked;
};

ZfTable *zf_table_new(const char *heading, ...)
{
	ZfTable *table = g_new(ZfTable, 1);
	va_list rest;

	*table = (ZfTable){ g_string_new(NULL), g_ptr_array_new_with_free_func(g_free),
		            g_hash_table_new(NULL, NULL) };
	for (va_start(rest, heading); heading; heading = va_arg(rest, const char *)) {
		g_string_append_c(table->sides, *heading);
		zf_table_take(table, g_strdup(heading + 1));
	}
	va_end(rest);
	return table;
}

void zf_table_free(ZfTable *table)
{
	g_string_free(table->sides, true);
	g_ptr_array_unref(table->cells);
	g_hash_table_destroy(table->marked);
	g_free(table);
}

void zf_table_take(ZfTable *table, char *cell)
{
	g_ptr_array_add(table->cells, zf_printable(cell));
	g_free(cell);
}

void zf_table_mark(ZfTable *table)
{
	g_hash_table_add(table->marked,
	                 GSIZE_TO_POINTER((table->cells->len - 1) / table->sides->len));
}

bool zf_output_is_terminal(void)
{
	return isatty(STDOUT_FILENO) && !zf_is(g_getenv("TERM"), "dumb");
}

static int width_of(const char *text)
{
	int width = 0;

	for (; *text; text = g_utf8_next_char(text))
		width += g_unichar_iszerowidth(g_utf8_get_char(text))
		                 ? 0
		                 : 1 + g_unichar_iswide(g_utf8_get_char(text));
	return width;
}

void zf_table_print(const ZfTable *table)
{
	size_t columns = table->sides->len;
	g_autofree int *widths = g_new0(int, columns);
	g_autofree char *no_colour = zf_trimmed(g_getenv("NO_COLOR"));
	bool has_colour = zf_output_is_terminal() && !no_colour;

	for (size_t i = 0; i < table->cells->len; i++)
		widths[i % columns] = MAX(widths[i % columns], width_of(table->cells->pdata[i]));
	for (size_t row = 0; row < table->cells->len / columns; row++) {
		g_autoptr(GString) line = g_string_new(NULL);
		const char *style = row == 0 ? BOLD
		                    : g_hash_table_contains(table->marked, GSIZE_TO_POINTER(row))
		                            ? GREEN
		                            : NULL;

		for (size_t column = 0; column < columns; column++) {
			const char *cell = table->cells->pdata[row * columns + column];
			int gap = widths[column] - width_of(cell);
			int before = table->sides->str[column] == '>' ? gap : 0;

			g_string_append_printf(line, "%*s%s%*s", before, "", cell, gap - before + 2,
			                       "");
		}
		if (style && has_colour)
			printf("%s%s" PLAIN "\n", style, g_strchomp(line->str));
		else
			puts(g_strchomp(line->str));
	}
}

void zf_print_line(const char *format, ...)
{
	va_list values;

	va_start(values, format);

	g_autofree char *text = g_strdup_vprintf(format, values), *line = zf_printable(text);

	va_end(values);
	puts(line);
}

void zf_print_json(const cJSON *json)
{
	g_autofree char *text = zf_json_print(json), *valid = g_utf8_make_valid(text, -1);

	puts(valid);
}

char *zf_join_json(const cJSON *list, const char *separator)
{
	GString *text = g_string_new(NULL);
	const cJSON *item;

	cJSON_ArrayForEach (item, list)
		g_string_append_printf(text, "%s%s", item == list->child ? "" : separator,
		                       item->valuestring);
	return g_string_free(text, false);
}

char *zf_format_amount(uint64_t amount, bool is_size)
{
	return is_size ? zf_format_size(amount) : g_strdup_printf("%" PRIu64, amount);
}
