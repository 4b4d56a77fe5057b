#include "zarrfs/base/ini.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

ZfIniLine zf_ini_start(char *text)
{
	size_t mark = strlen(BYTE_ORDER_MARK);

	return (ZfIniLine){ .rest = strncmp(text, BYTE_ORDER_MARK, mark) == 0 ? text + mark
		                                                              : text };
}

static char *cut_line(ZfIniLine *line)
{
	char *start = line->rest, *end = start + strcspn(start, "\r\n");

	line->rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
	line->number++;
	line->indent = strspn(start, " \t");
	*end = '\0';
	return g_strstrip(start);
}

bool zf_ini_next(ZfIniLine *line)
{
	char *text = "";

	while (*line->rest && strchr("#;", *text))
		text = cut_line(line);
	if (strchr("#;", *text))
		return false;
	line->is_heading = *text == '[';
	text += line->is_heading;

	char *end = text + strcspn(text, line->is_heading ? "]" : "=:");

	line->separator = *end;
	line->value = g_strchug(end + (*end != '\0'));
	*end = '\0';
	line->name = g_strstrip(text);
	return true;
}
