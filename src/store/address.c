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

/* Only what passes is shown in a name. */
static bool check_authority(const ZfUrl *url, GError **error)
{
	const char *authority = url->authority, *at = strrchr(authority, '@');
	size_t container = strspn(authority, ZF_NAME_CHARACTERS ZF_WILDCARDS "$");

	if (!*url->user && !*authority)
		return zf_fail(error, USAGE, "the address has no %s after %s://",
		               zf_url_is_web(url) ? "host" : "bucket", url->scheme);
	if (zf_url_is_web(url))
		return zf_is_host(authority) ||
		       zf_fail(error, USAGE, "there is no valid HOST or HOST:PORT after %s://",
		               url->scheme);
	if (zf_is(url->scheme, "az"))
		return (at ? at == authority + container && zf_is_host(at + 1)
		           : !authority[container]) ||
		       zf_fail(error, USAGE, "write az://CONTAINER@ACCOUNT/PATH");
	if (at || (strchr(authority, ':') && strchr(url->path, '@')))
		return zf_fail(
		        error, USAGE,
		        "keys do not belong in a bucket's address; set them in the environment or a profile");
	return zf_consists_of(authority, ZF_NAME_CHARACTERS ZF_WILDCARDS ":") ||
	       zf_fail(error, USAGE, "the bucket's name has characters that S3 does not allow");
}

bool zf_address_parse(const char *text, ZfAddress *address, GError **error)
{
	g_auto(ZfUrl) url = zf_url_split(text);

	if (!*text)
		return zf_fail(error, USAGE, "the store's address is empty");
	if (zf_url_is_file(&url) && *url.path != '/')
		return zf_fail(error, USAGE, "write file:///an/absolute/path, or just the path");
	if (!*url.scheme || zf_url_is_file(&url)) {
		set_local(address, url.path);
		return true;
	}
	if (!zf_url_check_nameable(&url, error) || !check_authority(&url, error))
		return false;

	g_autofree char *written_scheme = g_ascii_strdown(text, (gssize)strcspn(text, ":"));

	reduce_to_folder(url.path);
	*address = (ZfAddress){
		.scheme = g_strdup(url.scheme),
		.authority = g_strconcat(url.user, url.authority, NULL),
		.path = g_strdup(url.path),
		.query = *url.query ? g_strdup(url.query + 1) : NULL,
		.name = g_strconcat(written_scheme, "://", url.authority, url.path, NULL),
	};
	return true;
}

bool zf_endpoint_parse(const char *text, ZfAddress *endpoint, GError **error)
{
	g_autofree char *url = g_strconcat(strstr(text, "://") ? "" : "https://", text, NULL);

	return (zf_address_parse(url, endpoint, NULL) &&
	        g_str_has_prefix(endpoint->scheme, "http") && !endpoint->query &&
	        zf_consists_of(endpoint->authority, ZF_NAME_CHARACTERS ":[]")) ||
	       zf_fail(error, USAGE, "the endpoint is not of the form https://HOST[:PORT]");
}

const char *zf_address_cloud(const char *text)
{
	g_auto(ZfUrl) url = zf_url_split(text);

	return zf_url_is_bucket(&url) ? g_intern_string(url.scheme) : NULL;
}

char *zf_address_prefix(const ZfAddress *address)
{
	return *address->path ? g_strconcat(address->path + 1, "/", NULL) : g_strdup("");
}

bool zf_address_is_encoded(const char *text)
{
	g_auto(ZfUrl) url = zf_url_split(text);

	return zf_url_is_web(&url) || zf_url_is_file(&url);
}

char *zf_address_below(const char *text, const char *name)
{
	size_t length = zf_url_length(text);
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

char *zf_address_beside(const char *text, const char *suffix, bool replaces)
{
	size_t length = strstr(text, "://") ? zf_url_length(text) : strlen(text);
	const char *dot = replaces ? memrchr(text, '.', length) : NULL;
	size_t kept = dot && !memchr(dot, '/', text + length - dot) ? (size_t)(dot - text) : length;

	return g_strdup_printf("%.*s%s%s", (int)kept, text, suffix, text + length);
}
