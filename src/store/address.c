#include "zarrfs/store/address.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"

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
		return zf_fail(error, USAGE,
		               "file://%s: write file:///an/absolute/path, or just the path", rest);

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

static bool parse_url(ZfAddress *address, const char *rest, GError **error)
{
	bool is_http = g_str_has_prefix(address->scheme, "http");
	bool is_azure = zf_is(address->scheme, "az");
	bool has_query = !zf_is(address->scheme, "s3") && !zf_is(address->scheme, "gs");
	const char *path = rest + strcspn(rest, has_query ? "/?#" : "/");
	const char *query = path + strcspn(path, is_http ? "?#" : has_query ? "?" : "");

	if (path == rest)
		return zf_fail(error, USAGE, "the address has no %s after %s://",
		               is_http ? "host" : "bucket", address->scheme);
	address->authority = g_strndup(rest, path - rest);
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
	address->scheme = g_steal_pointer(&scheme);
	return parse_url(address, rest, error);
}

bool zf_endpoint_parse(const char *text, ZfAddress *endpoint, GError **error)
{
	g_autofree char *url = g_strconcat(strstr(text, "://") ? "" : "https://", text, NULL);

	if (!zf_address_parse(url, endpoint, error))
		return false;
	return ((zf_is(endpoint->scheme, "http") || zf_is(endpoint->scheme, "https")) &&
	        !endpoint->query &&
	        zf_consists_of(endpoint->authority,
	                       G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.:[]")) ||
	       zf_fail(error, USAGE, "the endpoint %s is not of the form https://HOST[:PORT]",
	               endpoint->name);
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
