#include "zarrfs/store/reach.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/quote.h"
#include "zarrfs/store/naming.h"

#define BEYOND " is beyond the reach of references; if you trust them, add --allow-references "

static void add_text(GPtrArray **list, const char *text)
{
	if (!*list)
		*list = g_ptr_array_new_with_free_func(g_free);
	g_ptr_array_add(*list, g_strstrip(g_strdup(text)));
}

/* A path is made absolute, since the daemon leaves the working directory. */
static bool add_prefix(GPtrArray **list, const char *text, GError **error)
{
	g_autofree char *trimmed = zf_trimmed(text);
	g_autoptr(GError) cause = NULL;
	g_auto(ZfUrl) url = { 0 };

	if (!trimmed)
		return zf_fail(error, USAGE, "an address is empty");
	if (!zf_url_parse_prefix(trimmed, NULL, &url, &cause) ||
	    !zf_url_check_nameable(&url, &cause))
		return zf_fail(error, USAGE, "%s", cause->message);

	g_autofree char *name = zf_url_name(&url), *folder = g_strconcat(name, "/", NULL);

	add_text(list, zf_url_is_file(&url) ? folder : trimmed);
	return true;
}

bool zf_parse_allowed(ZfReachOptions *options, const char *text, GError **error)
{
	g_autoptr(GPtrArray) items = zf_split_list(text);

	ZF_EACH (char, item, items)
		if (!add_prefix(&options->allowed, item, error))
			return false;
	return items->len > 0 || zf_fail(error, USAGE, "the value is empty");
}

/* Addresses have equals signs too, as in "year=2020", so the one before a new address counts. */
static char *find_separator(char *item)
{
	char *first = strchr(item, '=');

	for (char *at = first; at; at = strchr(at + 1, '=')) {
		const char *next = at + 1 + strspn(at + 1, " ");

		if (*next == '/' || *next == '.' ||
		    g_str_has_prefix(next + strspn(next, G_CSET_a_2_z G_CSET_DIGITS), "://"))
			return at;
	}
	return first == strrchr(item, '=') ? first : NULL;
}

bool zf_parse_mapped(ZfReachOptions *options, const char *text, GError **error)
{
	g_autoptr(GPtrArray) items = zf_split_list(text);

	ZF_EACH (char, item, items) {
		char *separator = find_separator(item);

		if (!separator || separator == item)
			return zf_fail(error, USAGE,
			               "write OLD=NEW, such as s3://bucket/files=/data/files");
		*separator = '\0';
		if (!add_prefix(&options->new_prefixes, separator + 1, error))
			return false;
		add_text(&options->old_prefixes, item);
	}
	return items->len > 0 || zf_fail(error, USAGE, "the value is empty");
}

void zf_reach_options_clear(ZfReachOptions *options)
{
	g_clear_pointer(&options->allowed, g_ptr_array_unref);
	g_clear_pointer(&options->old_prefixes, g_ptr_array_unref);
	g_clear_pointer(&options->new_prefixes, g_ptr_array_unref);
}

void zf_url_follow_links(ZfUrl *url)
{
	g_autofree char *path = zf_url_is_file(url) ? zf_url_name(url) : NULL;
	g_autofree char *real = path ? realpath(path, NULL) : NULL;

	if (real) {
		g_free(url->path);
		url->path = g_uri_escape_string(zf_is(real, "/") ? "" : real, "/", false);
	}
}

static void free_url(void *url)
{
	zf_url_clear(url);
	g_free(url);
}

static ZfUrl *add_url(GPtrArray *list, const char *text, const ZfUrl *base, GError **error)
{
	ZfUrl *url = g_new0(ZfUrl, 1);

	g_ptr_array_add(list, url);
	return zf_url_parse_prefix(text, base, url, error) ? url : NULL;
}

static ZfUrl *grant(ZfReach *reach, const char *text, GError **error)
{
	ZfUrl *url = add_url(reach->granted, text, NULL, error);

	if (url)
		zf_url_follow_links(url);
	return url;
}

/* The set's whole bucket or web origin, with its password or token; or its folder. */
static bool grant_own(ZfReach *reach, const ZfAddress *set, GError **error)
{
	bool is_file = zf_is(set->scheme, "file");
	g_autofree char *folder = g_strconcat(set->name, "/", NULL);
	g_autofree char *origin = g_strconcat(set->scheme, "://", set->authority,
	                                      set->query ? "?" : "", set->query, NULL);
	g_autofree char *real = is_file ? realpath(folder, NULL) : NULL;

	if (!zf_url_parse_prefix(real ? real : set->name, NULL, &reach->base, error))
		return false;
	if (*reach->base.path)
		*strrchr(reach->base.path, '/') = '\0';
	zf_url_follow_links(&reach->base);

	g_autofree char *base = zf_url_name(&reach->base), *above = g_strconcat(base, "/", NULL);

	return grant(reach, is_file ? above : origin, error) != NULL;
}

static bool add_options(ZfReach *reach, const ZfReachOptions *options, GError **error)
{
	for (guint i = 0; options->allowed && i < options->allowed->len; i++)
		if (!grant(reach, options->allowed->pdata[i], error))
			return false;
	for (guint i = 0; options->old_prefixes && i < options->old_prefixes->len; i++) {
		ZfUrl *new = grant(reach, options->new_prefixes->pdata[i], error);

		if (!new || !add_url(reach->old_prefixes, options->old_prefixes->pdata[i],
		                     &reach->base, error)) {
			g_prefix_error(error, "--map-references: ");
			return false;
		}
		g_ptr_array_add(reach->new_prefixes, new);
	}
	return true;
}

ZfReach *zf_reach_new(const ZfAddress *set, const ZfReachOptions *options, const char *mountpoint,
                      GError **error)
{
	g_autoptr(ZfReach) reach = g_new(ZfReach, 1);

	*reach = (ZfReach){ .granted = g_ptr_array_new_with_free_func(free_url),
		            .old_prefixes = g_ptr_array_new_with_free_func(free_url),
		            .new_prefixes = g_ptr_array_new() };
	if (mountpoint && zf_url_parse_prefix(mountpoint, NULL, &reach->mountpoint, NULL))
		zf_url_follow_links(&reach->mountpoint);
	return grant_own(reach, set, error) && add_options(reach, options, error)
	               ? g_steal_pointer(&reach)
	               : NULL;
}

void zf_reach_free(ZfReach *reach)
{
	zf_url_clear(&reach->base);
	zf_url_clear(&reach->mountpoint);
	g_ptr_array_unref(reach->granted);
	g_ptr_array_unref(reach->old_prefixes);
	g_ptr_array_unref(reach->new_prefixes);
	g_free(reach);
}

/* Of two that are as long, the later. */
static const ZfUrl *longest_prefix(const GPtrArray *prefixes, const ZfUrl *url)
{
	const ZfUrl *longest = NULL;

	ZF_EACH (ZfUrl, prefix, prefixes)
		if (zf_url_below(url, prefix) &&
		    (!longest || strlen(prefix->path) >= strlen(longest->path)))
			longest = prefix;
	return longest;
}

bool zf_reach_map(const ZfReach *reach, ZfUrl *url)
{
	const ZfUrl *old = longest_prefix(reach->old_prefixes, url);
	guint index;

	if (!g_ptr_array_find(reach->old_prefixes, old, &index))
		return false;

	const ZfUrl *new = reach->new_prefixes->pdata[index];
	ZfUrl mapped = { .scheme = g_strdup(new->scheme),
		         .user = g_strdup(""),
		         .authority = g_strdup(new->authority),
		         .path = g_strconcat(new->path, zf_url_below(url, old), NULL),
		         .query = g_strdup("") };

	zf_url_clear(url);
	*url = mapped;
	return true;
}

const ZfUrl *zf_reach_grant(const ZfReach *reach, const ZfUrl *url)
{
	return longest_prefix(reach->granted, url);
}

/* The set's own folder exists, so only what a relative reference adds to it is in doubt. */
char *zf_reach_quotable(const ZfReach *reach, const char *name)
{
	g_autofree char *base = zf_url_is_file(&reach->base) ? zf_url_name(&reach->base) : NULL;
	g_autofree char *rest =
	        base && *base && zf_lies_in(name, base) ? zf_quotable(name + strlen(base)) : NULL;

	return rest ? g_strconcat(base, rest, NULL) : zf_quotable_name(name);
}

bool zf_reach_check(const ZfReach *reach, const ZfUrl *url, GError **error)
{
	bool is_mounted = reach->mountpoint.path && zf_url_below(url, &reach->mountpoint);
	g_autoptr(GError) cause = NULL;

	if (!is_mounted && zf_reach_grant(reach, url))
		return true;
	/* It is no mistake on the command line if a set has such a reference. */
	if (!zf_url_check_nameable(url, &cause))
		return zf_fail(error, UNSUPPORTED, "%s", cause->message);

	g_autofree char *whole = zf_url_name(url), *name = zf_reach_quotable(reach, whole);
	g_autofree char *folder = g_strndup(
	        whole, *url->path ? (size_t)(strrchr(whole, '/') + 1 - whole) : strlen(whole));

	if (is_mounted)
		return zf_fail(error, FAILED, "%s lies under the mount point; mount somewhere else",
		               name);
	if (!g_str_has_prefix(name, folder))
		return zf_fail(error, FAILED, "%s" BEYOND "with its folder", name);
	return zf_fail(error, FAILED, "%s" BEYOND "%s or a folder above that", name, folder);
}
