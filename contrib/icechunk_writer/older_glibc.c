/* Icechunk's build for Node calls these two, which glibc has only from 2.38 on. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

long parse_long(const char *text, char **end, int base) __asm__("__isoc23_strtol");
int scan_text(const char *text, const char *format, ...) __asm__("__isoc23_sscanf");

long parse_long(const char *text, char **end, int base)
{
	return strtol(text, end, base);
}

int scan_text(const char *text, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	int count = vsscanf(text, format, arguments);

	va_end(arguments);
	return count;
}
