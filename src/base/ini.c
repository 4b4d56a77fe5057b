#include "zarrfs/base/ini.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define NO_BREAK_SPACE "\xC2\xA0"

ZfIniLine zf_ini_start(char *text)
{
	size_t mark = strlen(BYTE_ORDER_MARK);

	return (ZfIniLine){ .rest = strncmp(text, BYTE_ORDER_MARK, mark) == 0 ? text + mark
		                                                              : text };
}

/* Text that is copied from a web page has no-break spaces. */
static char *trim(char *text)
{
	size_t size = strlen(NO_BREAK_SPACE);
	char *end = text + strlen(text);

	while (g_ascii_isspace(*text) || strncmp(text, NO_BREAK_SPACE, size) == 0)
		text += g_ascii_isspace(*text) ? 1 : size;
	while (end > text &&
	       (g_ascii_isspace(end[-1]) ||
	        (end >= text + size && memcmp(end - size, NO_BREAK_SPACE, size) == 0)))
		end -= g_ascii_isspace(end[-1]) ? 1 : size;
	*end = '\0';
	return text;
}

static char *cut_line(ZfIniLine *line)
{
	char *start = line->rest, *end = start + strcspn(start, "\r\n");

	line->rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
	line->number++;
	line->indent = strspn(start, " \t");
	*end = '\0';
	return trim(start);
}

char *zf_ini_next_whole(ZfIniLine *line)
{
	char *text = "";

	while (*line->rest && strchr("#;", *text))
		text = cut_line(line);
	return strchr("#;", *text) ? NULL : text;
}

bool zf_ini_next(ZfIniLine *line)
{
	char *text = zf_ini_next_whole(line);

	if (!text)
		return false;
	line->is_heading = *text == '[';
	text += line->is_heading;

	char *end = text + strcspn(text, line->is_heading ? "]" : "=:");

	line->separator = *end;
	line->value = trim(end + (*end != '\0'));
	*end = '\0';
	line->name = trim(text);
	return true;
}
