#include "zarrfs/store/url.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define LONGEST_URL (16 * ZF_KIB)
#define LETTERS_AND_DIGITS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS
#define MOST_DECODINGS 4
#define LONGEST_QUOTED_SCHEME 6

static const struct {
	const char *written, *meant;
} synonyms[] = {
	{ "s3a", "s3" },  { "gcs", "gs" },   { "azure", "az" },
	{ "abfs", "az" }, { "abfss", "az" }, { "local", "file" },
};

bool zf_url_is_web(const ZfUrl *url)
{
	return zf_is(url->scheme, "http") || zf_is(url->scheme, "https");
}

bool zf_url_is_bucket(const ZfUrl *url)
{
	return zf_is(url->scheme, "s3") || zf_is(url->scheme, "gs") || zf_is(url->scheme, "az");
}

bool zf_url_is_file(const ZfUrl *url)
{
	return zf_is(url->scheme, "file");
}

/* Encodes what a browser would: spaces, non-ASCII, and a % that starts no escape. */
static char *encode_leniently(const char *text, size_t length)
{
	GString *encoded = g_string_new(NULL);

	for (size_t i = 0; i < length; i++) {
		unsigned char c = text[i];
		bool is_escape =
		        c == '%' && g_ascii_isxdigit(text[i + 1]) && g_ascii_isxdigit(text[i + 2]);

		if (is_escape || (g_ascii_isgraph(c) && !strchr("%\"<>\\^`{|}", c)))
			g_string_append_c(encoded, (char)c);
		else
			g_string_append_printf(encoded, "%%%02X", c);
	}
	return g_string_free(encoded, FALSE);
}

/* It may be a pattern, or in another script than Latin. */
bool zf_is_host(const char *text)
{
	const char *at = text;

	if (*at == '[' && at[1 + strspn(at + 1, G_CSET_DIGITS "abcdefABCDEF:.")] == ']')
		at = strchr(at, ']') + 1;
	else
		while ((guchar)*at >= 0x80 || (*at && strchr(ZF_NAME_CHARACTERS ZF_WILDCARDS, *at)))
			at++;
	return at > text && (!*at || (*at == ':' && !at[1 + strspn(at + 1, G_CSET_DIGITS "{},.")]));
}

/* Nobody's user name is an IP address, or a domain with no password after it. */
bool zf_may_be_cut_login(const char *authority, const char *rest)
{
	return strchr(rest, '@') &&
	       !g_regex_match_simple(
	               "^(?:(?:localhost|\\d+(?:\\.\\d+){3}|\\[.*\\])(?::\\d+)?|[a-z\\d.-]+\\.[a-z]{2,})\\z",
	               authority, G_REGEX_RAW, 0);
}

static char *take_scheme(const char **text)
{
	size_t length = strspn(*text, LETTERS_AND_DIGITS "+-:");

	if (length < 2 || !g_str_has_prefix(*text + length - 1, "://"))
		return g_strdup("");

	g_autofree char *scheme = g_ascii_strdown(*text, (gssize)length - 1);

	*text += length + strlen("//");
	for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++)
		if (zf_is(scheme, synonyms[i].written))
			return g_strdup(synonyms[i].meant);
	return g_steal_pointer(&scheme);
}

/* A bucket's key is taken literally, but Azure's may be followed by a token. */
size_t zf_url_length(const char *text)
{
	const char *rest = text;
	g_auto(ZfUrl) url = { .scheme = take_scheme(&rest) };

	return strcspn(text, zf_url_is_web(&url) ? "?#" : zf_is(url.scheme, "az") ? "?" : "");
}

static char *file_path(const char *text)
{
	const char *path = g_str_has_prefix(text, "localhost/") ? text + strlen("localhost") : text;
	char *decoded = g_uri_unescape_string(path, NULL);

	return decoded ? decoded : g_strdup(path);
}

ZfUrl zf_url_split(const char *text)
{
	const char *query = text + zf_url_length(text);
	ZfUrl url = { .scheme = take_scheme(&text) };
	bool is_web = zf_url_is_web(&url), is_path = !*url.scheme || zf_url_is_file(&url);
	const char *path = is_path ? text : MIN(text + strcspn(text, "/"), query);
	g_autofree char *whole = g_strndup(text, path - text);
	const char *at = strrchr(whole, '@'), *host = is_web && at ? at + 1 : whole;

	url.user = g_strndup(whole, host - whole);
	url.authority = g_strdup(host);
	url.path = is_web                 ? encode_leniently(path, query - path)
	           : zf_url_is_file(&url) ? file_path(path)
	                                  : g_strndup(path, query - path);
	url.query = encode_leniently(query, strcspn(query, "#"));
	url.may_be_cut_login = is_web ? zf_may_be_cut_login(whole, path)
	                              : zf_is(url.scheme, "az") && at && strchr(at, ':') &&
	                                        zf_may_be_cut_login(at + 1, path);
	return url;
}

bool zf_url_check_nameable(const ZfUrl *url, GError **error)
{
	const char *scheme = url->scheme;
	bool is_short = strlen(scheme) <= LONGEST_QUOTED_SCHEME && !strchr(scheme, ':');

	if (url->may_be_cut_login)
		return zf_fail(
		        error, USAGE,
		        "it is not clear where the host starts; in a password, write / ? and # as %%2F %%3F and %%23, and after the host, write @ as %%40");
	if (zf_is(scheme, "hf"))
		return zf_fail(
		        error, USAGE,
		        "write hf://datasets/OWNER/NAME/PATH, or the same with models, spaces or buckets");
	return zf_url_is_bucket(url) || zf_url_is_web(url) || zf_url_is_file(url) ||
	       zf_fail(error, USAGE,
	               "%s%s is not supported; use s3://, gs://, az://, http://, https:// or a path",
	               is_short ? scheme : "this kind of address", is_short ? "://" : "");
}

static void cut_suffix(char *text, const char *suffix)
{
	if (g_str_has_suffix(text, suffix))
		text[strlen(text) - strlen(suffix)] = '\0';
}

static void replace(char **part, char *text)
{
	g_free(*part);
	*part = text;
}

/* An Azure container with no account is in that of the set. */
static void complete_container(ZfUrl *url, const ZfUrl *base)
{
	if (!strchr(url->authority, '@') && zf_is(base->scheme, "az"))
		replace(&url->authority,
		        g_strconcat(url->authority, strchr(base->authority, '@'), NULL));
	cut_suffix(url->authority, ".blob.core.windows.net");
	cut_suffix(url->authority, ".dfs.core.windows.net");
}

static void complete_path(ZfUrl *url, const ZfUrl *base)
{
	if (*url->path != '/') {
		replace(&url->authority, g_strdup(base->authority));
		replace(&url->scheme, g_strdup(base->scheme));
		replace(&url->path, g_strconcat(base->path, "/", url->path, NULL));
	} else {
		replace(&url->scheme, g_strdup("file"));
	}
}

static bool has_dot_segment(const char *path)
{
	for (const char *at = path; (at = strpbrk(at, "/\\")); at++) {
		size_t dots = strspn(at + 1, ".");

		if ((dots == 1 || dots == 2) && strchr("/\\;", at[1 + dots]))
			return true;
	}
	return false;
}

/* A server, or a proxy before it, may decode a path more than once and then resolve it. */
static bool check_path(const char *path, GError **error)
{
	g_autofree char *decoded = g_uri_unescape_string(path, NULL);

	if (!decoded)
		return zf_fail(error, INVALID, "the path has a NUL in it");
	for (int round = 0; decoded && strchr(decoded, '%') && round < MOST_DECODINGS; round++) {
		g_autofree char *tidied = encode_leniently(decoded, strlen(decoded));

		g_free(decoded);
		decoded = g_uri_unescape_string(tidied, NULL);
	}
	return (decoded && !has_dot_segment(decoded)) ||
	       zf_fail(error, INVALID,
	               "the path has \".\" or \"..\" where a server might follow it");
}

static bool check_authority(const ZfUrl *url, GError **error)
{
	const char *name = url->authority;
	const char *account = zf_is(url->scheme, "az") ? strchr(name, '@') : NULL;
	const char *host = zf_url_is_web(url) ? name : account ? account + 1 : NULL;

	if (zf_url_is_file(url) ||
	    (zf_consists_of(name, LETTERS_AND_DIGITS "-_.:[]@$") && *name != '.' &&
	     (!host || zf_is_host(host)) &&
	     !(zf_is(url->scheme, "az") && name[strcspn(name, ":@")] == ':')))
		return true;
	return zf_fail(error, INVALID, "the address has no valid %s",
	               zf_url_is_bucket(url) ? "bucket" : "host");
}

bool zf_url_parse(const char *text, const ZfUrl *base, ZfUrl *url, GError **error)
{
	if (strlen(text) > LONGEST_URL)
		return zf_fail(error, UNSUPPORTED, "an address is past the limit of 16 KiB");
	*url = zf_url_split(text);

	bool is_path = !*url->scheme || zf_url_is_file(url);

	if (zf_url_is_web(url)) {
		replace(&url->authority, g_ascii_strdown(url->authority, -1));
		cut_suffix(url->authority, zf_is(url->scheme, "http") ? ":80" : ":443");
	} else {
		replace(&url->path, g_uri_escape_string(url->path, "/", false));
	}
	if (zf_is(url->scheme, "az"))
		complete_container(url, base);
	if (is_path)
		complete_path(url, base);
	if (is_path || (zf_url_is_web(url) && has_dot_segment(url->path)))
		replace(&url->path,
		        g_canonicalize_filename(url->path + strspn(url->path, "/"), "/"));
	return check_authority(url, error) && check_path(url->path, error);
}

bool zf_url_parse_prefix(const char *text, const ZfUrl *base, ZfUrl *url, GError **error)
{
	g_autofree char *here = g_get_current_dir(), *path = g_uri_escape_string(here, "/", false);
	const ZfUrl folder = { .scheme = "file", .authority = "", .path = path };

	if (!zf_url_parse(text, base ? base : &folder, url, error))
		return false;
	while (g_str_has_suffix(url->path, "/"))
		cut_suffix(url->path, "/");
	return true;
}

void zf_url_clear(ZfUrl *url)
{
	g_free(url->scheme);
	g_free(url->user);
	g_free(url->authority);
	g_free(url->path);
	g_free(url->query);
	*url = (ZfUrl){ 0 };
}

const char *zf_url_below(const ZfUrl *url, const ZfUrl *prefix)
{
	size_t length = strlen(prefix->path);

	return zf_is(url->scheme, prefix->scheme) && zf_is(url->authority, prefix->authority) &&
	                       g_str_has_prefix(url->path, prefix->path) &&
	                       strchr("/", url->path[length])
	               ? url->path + length
	               : NULL;
}

char *zf_url_name(const ZfUrl *url)
{
	g_autofree char *path =
	        zf_url_is_web(url) ? g_strdup(url->path) : g_uri_unescape_string(url->path, NULL);

	return zf_url_is_file(url) ? g_steal_pointer(&path)
	                           : g_strconcat(url->scheme, "://", url->authority, path, NULL);
}
