#include "zarrfs/base/quote.h"

#define LONGEST_EXTENSION 8 /* as in ".icechunk" */

bool zf_has_extension(const char *path)
{
	const char *dot = strrchr(path, '.');
	size_t length = dot ? strspn(dot + 1, G_CSET_a_2_z G_CSET_DIGITS) : 0;

	return length >= 2 && length <= LONGEST_EXTENSION && g_ascii_islower(dot[1]) &&
	       !dot[1 + length + strspn(dot + 1 + length, "/")];
}

/* The bytes of a character that any name may have, or 0. Letters may be percent-encoded. */
static size_t plain_character(const char *at)
{
	if (g_ascii_isalnum(*at) || (*at && strchr("/._-+,~*{}()", *at)))
		return 1;
	if (*at == '%')
		return g_ascii_xdigit_value(at[1]) >= 8 && g_ascii_isxdigit(at[2]) ? 3 : 0;

	gunichar character = g_utf8_get_char_validated(at, -1);

	return g_unichar_isalnum(character) || g_unichar_ismark(character)
	               ? (size_t)(g_utf8_next_char(at) - at)
	               : 0;
}

/* Those of "my data/model=a/06:00.nc", which also stand before a token that ends an address. */
static size_t inner_sign(const char *at)
{
	if (g_str_has_prefix(at, "%20"))
		return strlen("%20");
	return *at == ' ' || (*at == '=' && g_ascii_isalnum(at[-1]) && at[1] != ' ') ||
	       (*at == ':' && g_ascii_isdigit(at[-1]) && g_ascii_isdigit(at[1]));
}

static size_t plain_length(const char *path, bool takes_inner_signs)
{
	const char *at = path;

	for (size_t step = 1; *at && step > 0; at += step) {
		step = plain_character(at);
		if (step == 0 && takes_inner_signs && at > path)
			step = inner_sign(at);
	}
	return at - path;
}

bool zf_is_plain_path(const char *path)
{
	return !path[plain_length(path, zf_has_extension(path))];
}

/* A password comes before its "@", and may have slashes in it. */
char *zf_quotable(const char *path)
{
	bool has_login = strchr(path, '@') || strstr(path, "%40");

	if (zf_is_plain_path(path))
		return g_strdup(path);
	return g_strdup_printf("%.*s...", has_login ? *path == '/' : (int)plain_length(path, false),
	                       path);
}

static void *compile_signs(void *unused)
{
	return g_regex_new(
	        "^(?>.*?://).*[?@]|:(?:[^:=]*|[^:,]*)@|\\?\\w|[&;#][\\w.-]+=|token[-_]command",
	        G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_CASELESS, 0, NULL);
}

bool zf_may_hold_secret(const char *text)
{
	static GOnce signs = G_ONCE_INIT;

	return g_regex_match(g_once(&signs, compile_signs, NULL), text, 0, NULL);
}
