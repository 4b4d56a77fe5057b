#include "zarrfs/store/address.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_."
#define WILDCARDS "*{},"
#define LONGEST_QUOTED_SCHEME 6

static const char *const documents[] = {
	"zarr.json", ".zmetadata", ".zgroup", ".zarray", ".zattrs", NULL,
};

static void strip_slashes(char *path)
{
	for (size_t length = strlen(path); length > 0 && path[length - 1] == '/'; length--)
		path[length - 1] = '\0';
}

static void reduce_to_folder(char *path)
{
	strip_slashes(path);

	char *slash = strrchr(path, '/');

	if (slash && g_strv_contains(documents, slash + 1))
		*slash = '\0';
	strip_slashes(path);
}

static void set_local(ZfAddress *address, const char *path)
{
	g_autofree char *here = g_get_current_dir();

	address->scheme = g_strdup("file");
	address->authority = g_strdup("");
	address->path =
	        g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(here, path, NULL);
	reduce_to_folder(address->path);
	address->name = g_strdup(*address->path ? address->path : "/");
}

static bool parse_file_url(ZfAddress *address, const char *rest, GError **error)
{
	if (g_str_has_prefix(rest, "localhost/"))
		rest += strlen("localhost");
	if (*rest != '/')
		return zf_fail(error, USAGE, "write file:///an/absolute/path, or just the path");

	g_autofree char *decoded = g_uri_unescape_string(rest, NULL);

	set_local(address, decoded ? decoded : rest);
	return true;
}

char *zf_encode_leniently(const char *text, size_t length)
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
		while ((guchar)*at >= 0x80 || (*at && strchr(NAME_CHARACTERS WILDCARDS, *at)))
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

bool zf_fail_cut_login(GError **error)
{
	return zf_fail(
	        error, USAGE,
	        "it is not clear where the host starts; in a password, write / ? and # as %%2F %%3F and %%23, and after the host, write @ as %%40");
}

bool zf_fail_scheme(const char *scheme, GError **error)
{
	bool is_short = strlen(scheme) <= LONGEST_QUOTED_SCHEME && !strchr(scheme, ':');

	if (zf_is(scheme, "hf"))
		return zf_fail(
		        error, USAGE,
		        "write hf://datasets/OWNER/NAME/PATH, or the same with models, spaces or buckets");
	return zf_fail(
	        error, USAGE,
	        "%s%s is not supported; use s3://, gs://, az://, http://, https:// or a path",
	        is_short ? scheme : "this kind of address", is_short ? "://" : "");
}

/* The rest is what follows it. Only what passes is shown in a name. */
static bool check_authority(const ZfAddress *address, const char *rest, GError **error)
{
	const char *authority = address->authority, *at = strrchr(authority, '@');
	size_t container = strspn(authority, NAME_CHARACTERS WILDCARDS "$");

	if (g_str_has_prefix(address->scheme, "http"))
		return (!zf_may_be_cut_login(authority, rest) || zf_fail_cut_login(error)) &&
		       (zf_is_host(at ? at + 1 : authority) ||
		        zf_fail(error, USAGE, "there is no valid HOST or HOST:PORT after %s://",
		                address->scheme));
	if (zf_is(address->scheme, "az") && at && strchr(at, ':') &&
	    zf_may_be_cut_login(at + 1, rest))
		return zf_fail_cut_login(error);
	if (zf_is(address->scheme, "az"))
		return (at ? at == authority + container && zf_is_host(at + 1)
		           : !authority[container]) ||
		       zf_fail(error, USAGE, "write az://CONTAINER@ACCOUNT/PATH");
	if (at || (strchr(authority, ':') && strchr(rest, '@')))
		return zf_fail(
		        error, USAGE,
		        "keys do not belong in a bucket's address; set them in the environment or a profile");
	return zf_consists_of(authority, NAME_CHARACTERS WILDCARDS ":") ||
	       zf_fail(error, USAGE, "the bucket's name has characters that S3 does not allow");
}

static bool parse_url(ZfAddress *address, const char *rest, GError **error)
{
	bool is_http = g_str_has_prefix(address->scheme, "http");
	bool is_azure = zf_is(address->scheme, "az");
	const char *path = rest + strcspn(rest, is_http ? "/?#" : is_azure ? "/?" : "/");
	const char *query = path + strcspn(path, is_http ? "?#" : is_azure ? "?" : "");

	if (path == rest)
		return zf_fail(error, USAGE, "the address has no %s after %s://",
		               is_http ? "host" : "bucket", address->scheme);
	address->authority = g_strndup(rest, path - rest);
	if (!check_authority(address, path, error))
		return false;
	address->path =
	        is_http ? zf_encode_leniently(path, query - path) : g_strndup(path, query - path);
	if (*query == '?')
		address->query = zf_encode_leniently(query + 1, strcspn(query + 1, "#"));
	reduce_to_folder(address->path);

	const char *at = is_azure ? NULL : strrchr(address->authority, '@');

	address->name = g_strconcat(address->scheme, "://", at ? at + 1 : address->authority,
	                            address->path, NULL);
	return true;
}

bool zf_address_parse(const char *text, ZfAddress *address, GError **error)
{
	static const char *const schemes[] = { "http", "https", "s3", "gs", "gcs", "az", NULL };
	size_t length = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+-");

	if (!*text)
		return zf_fail(error, USAGE, "the store's address is empty");
	if (length == 0 || !g_str_has_prefix(text + length, "://")) {
		set_local(address, text);
		return true;
	}

	g_autofree char *scheme = g_ascii_strdown(text, (gssize)length);
	const char *rest = text + length + strlen("://");

	if (zf_is(scheme, "file"))
		return parse_file_url(address, rest, error);
	if (!g_strv_contains(schemes, scheme))
		return zf_fail_scheme(scheme, error);
	address->scheme = g_steal_pointer(&scheme);
	return parse_url(address, rest, error);
}

bool zf_endpoint_parse(const char *text, ZfAddress *endpoint, GError **error)
{
	g_autofree char *url = g_strconcat(strstr(text, "://") ? "" : "https://", text, NULL);

	return (zf_address_parse(url, endpoint, NULL) &&
	        g_str_has_prefix(endpoint->scheme, "http") && !endpoint->query &&
	        zf_consists_of(endpoint->authority, NAME_CHARACTERS ":[]")) ||
	       zf_fail(error, USAGE, "the endpoint is not of the form https://HOST[:PORT]");
}

const char *zf_address_cloud(const char *text)
{
	g_auto(ZfAddress) address = { 0 };

	if (!zf_address_parse(text, &address, NULL) || zf_is(address.scheme, "file") ||
	    g_str_has_prefix(address.scheme, "http"))
		return NULL;
	return g_intern_string(zf_is(address.scheme, "gcs") ? "gs" : address.scheme);
}

char *zf_address_prefix(const ZfAddress *address)
{
	return *address->path ? g_strconcat(address->path + 1, "/", NULL) : g_strdup("");
}

static bool has_scheme(const char *text, const char *scheme)
{
	return g_ascii_strncasecmp(text, scheme, strlen(scheme)) == 0;
}

static bool is_web(const char *text)
{
	return has_scheme(text, "http://") || has_scheme(text, "https://");
}

size_t zf_address_length(const char *text)
{
	return strcspn(text, is_web(text) ? "?#" : has_scheme(text, "az://") ? "?" : "");
}

bool zf_address_is_encoded(const char *text)
{
	return is_web(text) || has_scheme(text, "file://");
}

char *zf_address_below(const char *text, const char *name)
{
	size_t length = zf_address_length(text);
	g_autofree char *part = zf_address_is_encoded(text) ? g_uri_escape_string(name, NULL, false)
	                                                    : g_strdup(name);

	return g_strdup_printf("%.*s%s%s%s", (int)length, text,
	                       length == 0 || text[length - 1] == '/' ? "" : "/", part,
	                       text + length);
}

void zf_address_clear(ZfAddress *address)
{
	g_free(address->scheme);
	g_free(address->authority);
	g_free(address->path);
	g_free(address->query);
	g_free(address->name);
}
