#include "zarrfs/store/wildcards.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/store/url.h"

const char *zf_wildcards_of(const char *pattern)
{
	return strstr(pattern, "://") ? "*" ZF_FIELD_BYTES : "*?" ZF_FIELD_BYTES;
}

/* As in a shell, "01..12" keeps its zeros. Stops just past the limit. */
static bool add_range(GPtrArray *choices, const char *inside)
{
	g_auto(GStrv) ends = g_strsplit(inside, "..", 2);
	uint64_t first, last;

	if (!ends[0] || !ends[1] ||
	    !g_ascii_string_to_unsigned(ends[0], 10, 0, INT64_MAX, &first, NULL) ||
	    !g_ascii_string_to_unsigned(ends[1], 10, first, INT64_MAX, &last, NULL))
		return false;
	for (uint64_t n = first; n <= MIN(last, first + ZF_MOST_MATCHES); n++)
		zf_add_printf(choices, "%0*" PRIu64, (int)strlen(ends[0]), n);
	return true;
}

/* The choices of the braces that open here, and where they end; or NULL if they are plain text. */
static GPtrArray *read_braces(const char *text, const char **end)
{
	size_t length = *text == '{' ? strcspn(text + 1, "{}") : 0;
	g_autofree char *inside =
	        length && text[length + 1] == '}' ? g_strndup(text + 1, length) : NULL;
	g_autoptr(GPtrArray) choices = g_ptr_array_new_with_free_func(g_free);
	g_auto(GStrv) items = inside && strchr(inside, ',') ? g_strsplit(inside, ",", -1) : NULL;

	for (char **item = items; item && *item; item++)
		g_ptr_array_add(choices, g_strdup(*item));
	*end = text + length + 2;
	return items || (inside && add_range(choices, inside)) ? g_steal_pointer(&choices) : NULL;
}

bool zf_is_pattern(const char *text)
{
	const char *wildcards = zf_wildcards_of(text), *end;

	for (const char *at = text, *query = text + zf_url_length(text); at < query; at++) {
		g_autoptr(GPtrArray) choices = read_braces(at, &end);

		if (choices || strchr(wildcards, *at) || zf_is_field(at))
			return true;
	}
	return false;
}

static bool expand_braces(GPtrArray *expanded, const char *done, const char *rest, GError **error)
{
	for (const char *at = rest, *end; *at; at++) {
		g_autoptr(GPtrArray) choices = read_braces(at, &end);

		for (guint i = 0; choices && i < choices->len; i++) {
			g_autofree char *more = g_strdup_printf("%s%.*s%s", done, (int)(at - rest),
			                                        rest, (char *)choices->pdata[i]);

			if (!expand_braces(expanded, more, end, error))
				return false;
		}
		if (choices)
			return true;
	}
	zf_add_printf(expanded, "%s%s", done, rest);
	return expanded->len <= ZF_MOST_MATCHES ||
	       zf_fail(error, UNSUPPORTED, "it matches more than the limit of %d", ZF_MOST_MATCHES);
}

bool zf_expand_braces(GPtrArray *expanded, const char *pattern, GError **error)
{
	return expand_braces(expanded, "", pattern, error);
}

typedef struct {
	GString *regex, *kinds;
	const char *wildcards;
	char *const *labels;
} Compiler;

static void append_plain(GString *regex, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		g_string_append_printf(regex, "\\x%02x", (guchar)text[i]);
}

/* A label is as short as it can be, so that {member}_* ends at the first underscore. */
static void append_wildcard(const Compiler *compiler, char wildcard)
{
	size_t n = zf_label_number(wildcard);

	if (wildcard == '*' || wildcard == '?')
		g_string_append(compiler->regex, wildcard == '*' ? "[^/]*" : "[^/][\\x80-\\xbf]*");
	else if (wildcard == ZF_LEAD)
		g_string_append(compiler->regex, "[0-9]{1,6}");
	else if (n == ZF_MOST_LABELS)
		g_string_append_printf(compiler->regex, "[0-9]{%u}", zf_field_digits(wildcard));
	else if (compiler->labels[n])
		append_plain(compiler->regex, compiler->labels[n], strlen(compiler->labels[n]));
	else
		g_string_append(compiler->regex, "[^/]+?");
}

static void append_regex(const Compiler *compiler, const char *pattern, bool captures)
{
	GString *regex = compiler->regex;

	for (const char *at = pattern, *end; *at; at = end) {
		g_autoptr(GPtrArray) choices = read_braces(at, &end);

		end = choices ? end : at + MAX(strspn(at, "*"), 1);
		if (!choices && !strchr(compiler->wildcards, *at)) {
			append_plain(regex, at, 1);
			continue;
		}
		g_string_append(regex, captures ? "(" : "(?:");
		g_string_append_len(compiler->kinds, at, captures);
		for (guint i = 0; choices && i < choices->len; i++) {
			g_string_append(regex, i ? "|" : "");
			append_regex(compiler, choices->pdata[i], false);
		}
		if (!choices)
			append_wildcard(compiler, *at);
		g_string_append_c(regex, ')');
	}
}

ZfGlob zf_glob_compile(const char *pattern, const char *wildcards, char *const *labels)
{
	g_autoptr(GString) regex = g_string_new("^");
	Compiler compiler = { regex, g_string_new(NULL), wildcards, labels };

	append_regex(&compiler, pattern, true);
	return (ZfGlob){ g_regex_new(g_string_append(regex, "\\z")->str, G_REGEX_RAW, 0, NULL),
		         compiler.kinds };
}

void zf_glob_clear(ZfGlob *glob)
{
	g_clear_pointer(&glob->regex, g_regex_unref);
	g_string_free(glob->kinds, true);
}

GStrv zf_glob_match(const ZfGlob *glob, const char *text)
{
	g_autoptr(GMatchInfo) match = NULL;

	return glob->regex && g_regex_match(glob->regex, text, 0, &match)
	               ? g_match_info_fetch_all(match)
	               : NULL;
}
