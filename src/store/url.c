#include "zarrfs/store/url.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/store/address.h"

#define LONGEST_URL (16 * ZF_KIB)
#define LETTERS_AND_DIGITS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS
#define MOST_DECODINGS 4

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

static char *take_scheme(const char **text)
{
	size_t length = strspn(*text, LETTERS_AND_DIGITS "+-:");

	if (length < 2 || !g_str_has_prefix(*text + length - 1, "://"))
		return NULL;

	g_autofree char *scheme = g_ascii_strdown(*text, (gssize)length - 1);

	*text += length + strlen("//");
	for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++)
		if (zf_is(scheme, synonyms[i].written))
			return g_strdup(synonyms[i].meant);
	return g_steal_pointer(&scheme);
}

static void cut_suffix(char *text, const char *suffix)
{
	if (g_str_has_suffix(text, suffix))
		text[strlen(text) - strlen(suffix)] = '\0';
}

static void parse_web(const char *text, ZfUrl *url)
{
	const char *path = text + strcspn(text, "/?#"), *query = path + strcspn(path, "?#");
	const char *at = memrchr(text, '@', path - text), *host = at ? at + 1 : text;

	g_autofree char *authority = g_strndup(text, path - text);

	url->may_be_cut_login = zf_may_be_cut_login(authority, path);
	url->user = g_strndup(text, host - text);
	url->authority = g_ascii_strdown(host, path - host);
	cut_suffix(url->authority, zf_is(url->scheme, "http") ? ":80" : ":443");
	url->path = zf_encode_leniently(path, query - path);
	url->query = zf_encode_leniently(query, strcspn(query, "#"));
}

/* An Azure container with no account is in that of the set. Its query is a token. */
static void parse_bucket(const char *text, const ZfUrl *base, ZfUrl *url)
{
	bool is_azure = zf_is(url->scheme, "az");
	const char *path = text + strcspn(text, is_azure ? "/?" : "/");
	const char *query = path + strcspn(path, is_azure ? "?" : "");
	g_autofree char *bucket = g_strndup(text, path - text),
	                *key = g_strndup(path, query - path);
	const char *account = is_azure && !strchr(bucket, '@') && zf_is(base->scheme, "az")
	                              ? strchr(base->authority, '@')
	                              : NULL;

	url->authority = g_strconcat(bucket, account, NULL);
	if (is_azure) {
		const char *at = strchr(bucket, '@');

		url->may_be_cut_login = at && strchr(at, ':') && zf_may_be_cut_login(at + 1, path);
		cut_suffix(url->authority, ".blob.core.windows.net");
		cut_suffix(url->authority, ".dfs.core.windows.net");
	}
	url->path = g_uri_escape_string(key, "/", false);
	url->query = g_strdup(query);
}

static void parse_path(const char *text, const ZfUrl *base, ZfUrl *url)
{
	bool is_relative = *text != '/';
	g_autofree char *escaped = g_uri_escape_string(text, "/", false);

	g_free(url->scheme);
	url->scheme = g_strdup(is_relative ? base->scheme : "file");
	url->authority = g_strdup(is_relative ? base->authority : "");
	url->path = g_strconcat(is_relative ? base->path : "", "/", escaped, NULL);
}

static void resolve_dots(ZfUrl *url)
{
	g_autofree char *path = url->path;

	url->path = g_canonicalize_filename(path + strspn(path, "/"), "/");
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
		g_autofree char *tidied = zf_encode_leniently(decoded, strlen(decoded));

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
	url->scheme = take_scheme(&text);

	bool is_path = !url->scheme || zf_url_is_file(url);
	g_autofree char *decoded = zf_url_is_file(url) ? g_uri_unescape_string(text, NULL) : NULL;

	text = decoded ? decoded : text;
	if (url->scheme && is_path && g_str_has_prefix(text, "localhost/"))
		text += strlen("localhost");
	if (is_path)
		parse_path(text, base, url);
	else if (zf_url_is_web(url))
		parse_web(text, url);
	else
		parse_bucket(text, base, url);
	url->user = url->user ? url->user : g_strdup("");
	url->query = url->query ? url->query : g_strdup("");
	if (is_path || (zf_url_is_web(url) && has_dot_segment(url->path)))
		resolve_dots(url);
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
