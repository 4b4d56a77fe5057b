#include "zarrfs/store/pattern.h"

#include <inttypes.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/parallel.h"
#include "zarrfs/store/address.h"
#include "zarrfs/store/naming.h"

#define NOTHING_MATCHES "nothing matches this pattern"

/* A folder that has matched so far, and what is left of the pattern. */
typedef struct {
	char *address, *rest;
	ZfListing listing;
} Step;

typedef struct {
	const char *wildcards;
	ZfRoots *roots;
	bool (*is_store_file)(const char *name);
} Matcher;

static const char *wildcards_of(const char *text)
{
	return strstr(text, "://") ? "*" : "*?";
}

static bool fail_too_many(GError **error)
{
	return zf_fail(error, UNSUPPORTED, "it matches more than the limit of %d", ZF_MOST_MATCHES);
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

static size_t plain_length(const char *text)
{
	const char *wildcards = wildcards_of(text), *end;
	size_t length = 0;

	for (size_t all = zf_url_length(text); length < all && !strchr(wildcards, text[length]);
	     length++) {
		g_autoptr(GPtrArray) choices = read_braces(text + length, &end);

		if (choices)
			break;
	}
	return length;
}

bool zf_is_pattern(const char *text)
{
	return plain_length(text) < zf_url_length(text);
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
	return expanded->len <= ZF_MOST_MATCHES || fail_too_many(error);
}

static void append_regex(GString *regex, const char *pattern, const char *wildcards, bool captures)
{
	for (const char *at = pattern, *end; *at; at = end) {
		g_autoptr(GPtrArray) choices = read_braces(at, &end);

		if (!choices && !strchr(wildcards, *at)) {
			g_string_append_printf(regex, "\\x%02x", (guchar)*at);
			end = at + 1;
			continue;
		}
		g_string_append(regex, captures ? "(" : "(?:");
		for (guint i = 0; choices && i < choices->len; i++)
			append_regex(g_string_append(regex, i ? "|" : ""), choices->pdata[i],
			             wildcards, false);
		if (!choices) {
			g_string_append(regex, *at == '*' ? "[^/]*" : "[^/][\\x80-\\xbf]*");
			end = at + (*at == '*' ? strspn(at, "*") : 1);
		}
		g_string_append_c(regex, ')');
	}
}

/* Captures what each wildcard matches. NULL if it is too long. */
static GRegex *compile(const char *pattern, const char *wildcards)
{
	g_autoptr(GString) regex = g_string_new("^");

	append_regex(regex, pattern, wildcards, true);
	return g_regex_new(g_string_append(regex, "\\z")->str, G_REGEX_RAW, 0, NULL);
}

/* Part of an address, as its folders have it. */
static char *decode(const char *address, const char *part, size_t length)
{
	char *decoded = zf_address_is_encoded(address)
	                        ? g_uri_unescape_segment(part, part + length, NULL)
	                        : NULL;

	return decoded ? decoded : g_strndup(part, length);
}

static char *path_of(const char *address)
{
	size_t length = zf_url_length(address);

	while (length > 1 && address[length - 1] == '/')
		length--;
	return decode(address, address, length);
}

/* That of a store at the root of a server is its host, without the login. */
static char *last_name(const char *address)
{
	g_autofree char *name =
	        zf_address_is_encoded(address) ? zf_name_found(address) : g_strdup(address);
	g_autofree char *path = path_of(*name == '/' ? address : name);

	return g_path_get_basename(path);
}

static void free_matched(void *data)
{
	ZfMatchedAddress *matched = data;

	g_free(matched->address);
	g_free(matched->label);
	g_free(matched);
}

GPtrArray *zf_matched_addresses_new(void)
{
	return g_ptr_array_new_with_free_func(free_matched);
}

static void add_matched(GPtrArray *matched, const char *address, const GRegex *whole)
{
	g_autofree char *path = path_of(address);
	g_autoptr(GMatchInfo) match = NULL;
	g_auto(GStrv) parts = whole && g_regex_match(whole, path, 0, &match)
	                              ? g_match_info_fetch_all(match)
	                              : NULL;
	g_autofree char *label = parts ? g_strjoinv("_", parts + 1) : last_name(address);
	ZfMatchedAddress found = { .address = g_strdup(address),
		                   .label = g_utf8_make_valid(label, -1) };

	g_ptr_array_add(matched, g_memdup2(&found, sizeof found));
}

void zf_add_as_written(GPtrArray *matched, const char *text)
{
	add_matched(matched, text, NULL);
}

static void free_step(void *data)
{
	Step *step = data;

	zf_listing_clear(&step->listing);
	g_free(step->address);
	g_free(step->rest);
	g_free(step);
}

/* Takes the address. */
static void add_step(GPtrArray *steps, char *address, const char *rest)
{
	Step step = { .address = address, .rest = g_strdup(rest + strspn(rest, "/")) };

	g_ptr_array_add(steps, g_memdup2(&step, sizeof step));
}

static bool wants_any(const char *name)
{
	return true;
}

static bool list_step(void *item, void *context, GError **error)
{
	const Matcher *matcher = context;
	Step *step = item;
	size_t length = strcspn(step->rest, "/");

	if (length == 0)
		return true;
	if (!step->rest[length + strspn(step->rest + length, "/")])
		step->listing.wants_file =
		        step->rest[length - 1] == '*' ? matcher->is_store_file : wants_any;

	g_autoptr(ZfStore) store =
	        zf_roots_open(matcher->roots, *step->address ? step->address : ".", error);

	if (store && !zf_store_list_all(store, "", &step->listing, error))
		g_prefix_error(error, "%s cannot be listed: ", zf_store_name(store));
	return !*error;
}

/* As in a shell, no wildcard matches the dot that hides a name. */
static void take_step(const Matcher *matcher, const Step *step, GPtrArray *next)
{
	size_t length = strcspn(step->rest, "/");
	g_autofree char *wanted = decode(step->address, step->rest, length);
	g_autoptr(GRegex) regex = compile(wanted, matcher->wildcards);
	const GPtrArray *lists[] = { step->listing.folders, step->listing.files };

	for (size_t i = 0; i < G_N_ELEMENTS(lists) && regex; i++)
		ZF_EACH (char, name, lists[i])
			if ((*name != '.' || *wanted == '.') && g_regex_match(regex, name, 0, NULL))
				add_step(next, zf_address_below(step->address, name),
				         step->rest + length);
}

/* A level at a time, with all of its listings at once. Returns the addresses. */
static GPtrArray *walk(Matcher *matcher, GPtrArray *first, GError **error)
{
	g_autoptr(GPtrArray) level = g_ptr_array_ref(first),
	                     found = g_ptr_array_new_with_free_func(g_free);

	while (level->len > 0) {
		g_autoptr(GPtrArray) steps = g_steal_pointer(&level);

		level = g_ptr_array_new_with_free_func(free_step);
		if (!zf_call_for_each(matcher->roots->io->context.threads, steps, list_step,
		                      matcher, error))
			return NULL;
		ZF_EACH (Step, step, steps) {
			if (*step->rest)
				take_step(matcher, step, level);
			else
				g_ptr_array_add(found, g_strdup(step->address));
			if (level->len + found->len > ZF_MOST_MATCHES && !fail_too_many(error))
				return NULL;
		}
	}
	return g_steal_pointer(&found);
}

static bool add_first_step(GPtrArray *steps, const char *path, const char *query, GError **error)
{
	size_t plain = strcspn(path, wildcards_of(path));
	const char *slash = memrchr(path, '/', plain), *authority = strstr(path, "://");
	const char *rest = !path[plain] ? path + plain : slash ? slash + 1 : path;

	if (authority && rest == authority + strlen("://"))
		return zf_fail(error, USAGE, "a bucket or a host cannot have a wildcard");
	add_step(steps, g_strdup_printf("%.*s%s", (int)(rest - path), path, query), rest);
	return true;
}

static bool add_matches(GPtrArray *matched, const char *text, ZfRoots *roots,
                        bool (*is_store_file)(const char *name), GError **error)
{
	Matcher matcher = { wildcards_of(text), roots, is_store_file };
	size_t length = zf_url_length(text);
	g_autofree char *written = g_strndup(text, length), *path = path_of(text);
	g_autoptr(GPtrArray) expanded = g_ptr_array_new_with_free_func(g_free),
	                     steps = g_ptr_array_new_with_free_func(free_step);

	if (!expand_braces(expanded, "", written, error))
		return false;
	ZF_EACH (char, plain, expanded)
		if (!add_first_step(steps, plain, text + length, error))
			return false;

	g_autoptr(GPtrArray) found = walk(&matcher, steps, error);
	g_autoptr(GRegex) whole = compile(path, matcher.wildcards);

	if (!found)
		return false;
	g_ptr_array_sort(found, zf_compare_strings);
	for (guint i = 0; i < found->len; i++)
		if (i == 0 || !zf_is(found->pdata[i], found->pdata[i - 1]))
			add_matched(matched, found->pdata[i], whole);
	return found->len > 0 || zf_fail(error, FAILED, NOTHING_MATCHES);
}

/* A folder on the way may be named by a part of a mistyped address, which its error would quote. */
bool zf_pattern_match(GPtrArray *matched, const char *text, ZfRoots *roots,
                      bool (*is_store_file)(const char *name), GError **error)
{
	g_autoptr(GError) cause = NULL;
	bool is_whole;

	if (add_matches(matched, text, roots, is_store_file, &cause))
		return true;

	g_autofree char *name = zf_name_unfound(text, roots->options, &is_whole);
	bool is_remote = zf_address_cloud(text) || zf_address_is_encoded(text);

	g_set_error(error, cause->domain, cause->code, "%s: %s", name,
	            is_whole || is_remote || zf_error_is(cause, UNSUPPORTED) ? cause->message
	                                                                     : NOTHING_MATCHES);
	return false;
}
