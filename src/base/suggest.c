#include "zarrfs/base/suggest.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define COMPARED 64 /* bytes of each name */
#define NAMES_IN_A_MESSAGE 12

/* The letters to add, drop or change, or the neighbours to swap, to turn one into the other. */
static size_t edits_between(const char *a, const char *b)
{
	size_t rows = strlen(a), columns = strlen(b);
	uint8_t edits[COMPARED + 1][COMPARED + 1] = { 0 };

	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			size_t least = i + j;

			if (i > 0 && j > 0)
				least = MIN(MIN(edits[i - 1][j], edits[i][j - 1]) + 1,
				            edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				least = MIN(least, edits[i - 2][j - 2] + 1U);
			edits[i][j] = least;
		}
	}
	return edits[rows][columns];
}

/* A part of a name, as "lat" is of "latitude", counts as a little more than one edit. */
static size_t distance(const char *wrong, const char *name)
{
	g_autofree char *a = g_ascii_strdown(wrong, (gssize)strnlen(wrong, COMPARED));
	g_autofree char *b = g_ascii_strdown(name, (gssize)strnlen(name, COMPARED));
	size_t edits = edits_between(a, b);
	bool is_part = MIN(strlen(a), strlen(b)) >= 3 && (strstr(a, b) || strstr(b, a));

	if (is_part && edits > 1)
		return COMPARED + edits;
	return edits <= MAX(strlen(a), strlen(b)) / 2 ? COMPARED * edits : SIZE_MAX;
}

const char *zf_nearest_name(const char *wrong, GPtrArray *names)
{
	const char *nearest = NULL;
	size_t least = SIZE_MAX;

	ZF_EACH (char, name, names) {
		size_t found = distance(wrong, name);

		nearest = found < least ? name : nearest;
		least = MIN(least, found);
	}
	return nearest;
}

void zf_set_unknown_name(GError **error, const char *kind, const char *wrong, GPtrArray *names)
{
	const char *nearest = zf_nearest_name(wrong, names);
	g_autoptr(GString) hint = g_string_new(names->len ? "there are" : "there are none");

	for (size_t i = 0; i < MIN(names->len, NAMES_IN_A_MESSAGE); i++)
		g_string_append_printf(hint, "%s %s", i ? "," : "", (char *)names->pdata[i]);
	if (names->len > NAMES_IN_A_MESSAGE)
		g_string_append_printf(hint, " and %u more", names->len - NAMES_IN_A_MESSAGE);
	if (nearest)
		g_string_printf(hint, "did you mean \"%s\"?", nearest);
	zf_set_error(error, USAGE, "there is no %s \"%s\"; %s", kind, wrong, hint->str);
	if (error)
		*zf_error_unquoted(*error) =
		        g_strdup_printf("there is no such %s; %s", kind, hint->str);
}
