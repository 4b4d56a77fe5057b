#include "zarrfs/store/pattern.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/parallel.h"
#include "zarrfs/store/address.h"
#include "zarrfs/store/naming.h"

#define NOTHING_MATCHES "nothing matches this pattern"
#define DRIFT (INT64_C(6) * 86400) /* of a day of the year, from one calendar to another */

/* A folder that has matched so far, and what is left of the pattern. */
typedef struct {
	char *address, *rest;
	char *labels[ZF_MOST_LABELS]; /* each may be NULL */
	ZfNamedDate date;
	bool is_listed, is_file;
	bool is_flat; /* its listing has the files of all the folders below it */
	ZfListing listing;
} Step;

typedef struct {
	ZfPatternSearch search;
	const char *wildcards;
	guint most;
	bool is_below_first, has_skipped_earlier;
} Matcher;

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
	g_free(matched->inner_label);
	g_free(matched);
}

GPtrArray *zf_matched_addresses_new(void)
{
	return g_ptr_array_new_with_free_func(free_matched);
}

static void add_matched(GPtrArray *matched, const Step *step, const ZfGlob *whole,
                        const char *const *stacks)
{
	g_autofree char *path = path_of(step->address);
	g_auto(GStrv) parts = whole && !step->labels[0] ? zf_glob_match(whole, path) : NULL;
	g_autofree char *label = step->labels[0]       ? g_strdup(step->labels[0])
	                         : step->date.has_lead ? g_strdup_printf("%u", step->date.lead)
	                         : parts               ? g_strjoinv("_", parts + 1)
	                                               : last_name(step->address);
	ZfMatchedAddress found = { .address = g_strdup(step->address),
		                   .label = g_utf8_make_valid(label, -1),
		                   .stack = stacks[0],
		                   .inner_label = step->labels[1]
		                                          ? g_utf8_make_valid(step->labels[1], -1)
		                                          : NULL,
		                   .inner_stack = stacks[1],
		                   .date = step->date,
		                   .is_file = step->is_file,
		                   .is_folder = step->is_listed && !step->is_file };

	g_ptr_array_add(matched, g_memdup2(&found, sizeof found));
}

void zf_add_as_written(GPtrArray *matched, const char *text)
{
	add_matched(matched, &(Step){ .address = (char *)text }, NULL,
	            (const char *[ZF_MOST_LABELS]){ 0 });
}

static void free_step(void *data)
{
	Step *step = data;

	zf_listing_clear(&step->listing);
	g_free(step->address);
	g_free(step->rest);
	for (size_t n = 0; n < ZF_MOST_LABELS; n++)
		g_free(step->labels[n]);
	g_free(step);
}

/* Takes the address. */
static Step *add_step(GPtrArray *steps, char *address, const char *rest)
{
	Step step = { .address = address, .rest = g_strdup(rest + strspn(rest, "/")) };

	g_ptr_array_add(steps, g_memdup2(&step, sizeof step));
	return steps->pdata[steps->len - 1];
}

static bool wants_any(const char *name)
{
	return true;
}

static size_t length_of_step(const Step *step)
{
	return step->is_flat ? strlen(step->rest) : strcspn(step->rest, "/");
}

static ZfGlob compile_step(const Matcher *matcher, const Step *step)
{
	g_autofree char *wanted = decode(step->address, step->rest, length_of_step(step));

	return zf_glob_compile(wanted, matcher->wildcards, step->labels);
}

/*
 * A year of hourly folders is 8,760 listings, or a few dozen pages of a flat one. The first level
 * is never flat, so that its folders are listed side by side.
 */
static bool may_list_flat(const Matcher *matcher, const Step *step)
{
	const ZfPatternSearch *search = &matcher->search;
	bool is_wanted_whole = step->date.given
	                               ? zf_date_first(&step->date) >= search->from &&
	                                         zf_date_last(&step->date) <= search->to
	                               : search->from == INT64_MIN && search->to == INT64_MAX;

	return matcher->is_below_first && is_wanted_whole && zf_address_cloud(step->address) &&
	       strchr(step->rest, '/') && !strstr(step->rest, "//") &&
	       search->is_never_folder(step->rest);
}

static bool list_flat(const Matcher *matcher, Step *step, ZfStore *store)
{
	step->is_flat = true;

	g_auto(ZfGlob) glob = compile_step(matcher, step);

	step->listing.flat = glob.regex;
	step->is_flat = glob.regex && zf_store_list_all(store, "", &step->listing, NULL) &&
	                !step->listing.is_enough;
	if (!step->is_flat) {
		zf_listing_clear(&step->listing);
		step->listing = (ZfListing){ 0 };
	}
	return step->is_flat;
}

static bool list_step(void *item, void *context, GError **error)
{
	const Matcher *matcher = context;
	Step *step = item;
	size_t length = length_of_step(step);
	g_autoptr(ZfStore) store =
	        zf_roots_open(matcher->search.roots, *step->address ? step->address : ".", error);

	if (!store || (may_list_flat(matcher, step) && list_flat(matcher, step, store)))
		return store != NULL;
	if (!step->rest[length + strspn(step->rest + length, "/")])
		step->listing.wants_file =
		        step->rest[length - 1] == '*' ? matcher->search.is_store_file : wants_any;
	if (zf_store_list_all(store, "", &step->listing, error))
		return true;
	g_prefix_error(error, "%s cannot be listed: ", zf_store_name(store));
	return false;
}

static bool take_fields(Step *step, const ZfGlob *glob, char **parts, GError **error)
{
	for (size_t i = 0; i < glob->kinds->len && parts[i]; i++) {
		ZfPatternField field = (guchar)glob->kinds->str[i];
		size_t n = zf_label_number(field);

		if (n < ZF_MOST_LABELS && !step->labels[n])
			step->labels[n] = g_strdup(parts[i]);
		if (n < ZF_MOST_LABELS && !zf_is(step->labels[n], parts[i]))
			zf_set_error(error, USAGE, "its label is both %s and %s", step->labels[n],
			             parts[i]);
		else if (field < ZF_LABEL || field == ZF_LEAD)
			zf_date_set(&step->date, field, g_ascii_strtoull(parts[i], NULL, 10),
			            error);
		if (*error) {
			g_autofree char *name = zf_name_found(step->address);

			g_prefix_error(error, "%s: ", name);
			return false;
		}
	}
	return true;
}

/* As in a shell, no wildcard matches the dot that hides a name. */
static bool is_hidden(const Step *step, const char *name)
{
	return (*name == '.' && *step->rest != '.') ||
	       (strstr(name, "/.") && !strstr(step->rest, "/."));
}

static bool take_step(const Matcher *matcher, const Step *step, GPtrArray *next, GError **error)
{
	g_auto(ZfGlob) glob = compile_step(matcher, step);
	const GPtrArray *lists[] = { step->listing.folders, step->listing.files };

	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		ZF_EACH (char, name, lists[i]) {
			g_auto(GStrv) parts =
			        is_hidden(step, name) ? NULL : zf_glob_match(&glob, name);

			if (!parts || (i > 0 && zf_has_name(lists[0], name)))
				continue;

			Step *inner = add_step(next, zf_address_below(step->address, name),
			                       step->rest + length_of_step(step));

			for (size_t n = 0; n < ZF_MOST_LABELS; n++)
				inner->labels[n] = g_strdup(step->labels[n]);
			inner->date = step->date;
			inner->is_listed = true;
			inner->is_file = i > 0;
			if (!take_fields(inner, &glob, parts + 1, error))
				return false;
		}
	}
	return true;
}

/* A file may reach far past its date, so the folders next to the wanted ones are listed too. */
static void skip_other_dates(Matcher *matcher, GPtrArray *folders)
{
	int64_t before = INT64_MIN, after = INT64_MAX;

	ZF_EACH (Step, step, folders) {
		int64_t drift = zf_date_has(&step->date, ZF_DAY_OF_YEAR) ? DRIFT : 0;
		int64_t first = zf_date_first(&step->date);

		if (!zf_date_has(&step->date, ZF_YEAR))
			return;
		if (zf_date_last(&step->date) + drift < matcher->search.from)
			before = MAX(before, first);
		if (first - drift > matcher->search.to)
			after = MIN(after, first);
	}
	for (guint i = folders->len; i-- > 0;) {
		int64_t first = zf_date_first(&((Step *)folders->pdata[i])->date);

		matcher->has_skipped_earlier |= first < before;
		if (first < before || first > after)
			g_ptr_array_remove_index_fast(folders, i);
	}
}

/* Moves those that have matched to the end to `found`, and lists the others all at once. */
static bool walk_level(Matcher *matcher, GPtrArray *level, GPtrArray *next, GPtrArray *found,
                       GError **error)
{
	for (guint i = level->len; i-- > 0;)
		if (!*((Step *)level->pdata[i])->rest)
			g_ptr_array_add(found, g_ptr_array_steal_index_fast(level, i));
	skip_other_dates(matcher, level);
	if (!zf_call_for_each(matcher->search.roots->io->context.threads, level, list_step, matcher,
	                      error))
		return false;
	ZF_EACH (Step, step, level) {
		if (!take_step(matcher, step, next, error))
			return false;
		if (next->len + found->len > matcher->most)
			return zf_fail(error, UNSUPPORTED, "it matches more than the limit of %u",
			               matcher->most);
	}
	return true;
}

static bool add_first_step(GPtrArray *steps, const char *path, const char *query, GError **error)
{
	size_t plain = strcspn(path, zf_wildcards_of(path));
	const char *slash = memrchr(path, '/', plain), *authority = strstr(path, "://");
	const char *rest = !path[plain] ? path + plain : slash ? slash + 1 : path;

	if (authority && rest == authority + strlen("://"))
		return zf_fail(error, USAGE, "a bucket or a host cannot have a wildcard");
	add_step(steps, g_strdup_printf("%.*s%s", (int)(rest - path), path, query), rest);
	return true;
}

/* Returns the Steps that have matched to the end. */
static GPtrArray *walk(Matcher *matcher, const GPtrArray *paths, const char *query, GError **error)
{
	g_autoptr(GPtrArray) level = g_ptr_array_new_with_free_func(free_step),
	                     found = g_ptr_array_new_with_free_func(free_step);

	ZF_EACH (char, path, paths)
		if (!add_first_step(level, path, query, error))
			return NULL;
	for (matcher->is_below_first = false; level->len > 0; matcher->is_below_first = true) {
		g_autoptr(GPtrArray) steps = level;

		level = g_ptr_array_new_with_free_func(free_step);
		if (!walk_level(matcher, steps, level, found, error))
			return NULL;
	}
	return g_steal_pointer(&found);
}

/* If none begins early enough, the one that has the first wanted step may have been skipped. */
static bool may_lack_first(const Matcher *matcher, const GPtrArray *found)
{
	ZF_EACH (Step, step, found)
		if (zf_date_first(&step->date) <= matcher->search.from)
			return false;
	return matcher->has_skipped_earlier;
}

static bool add_matches(GPtrArray *matched, const char *text, const ZfPatternSearch *search,
                        GError **error)
{
	size_t length = zf_url_length(text);
	const char *stacks[ZF_MOST_LABELS];
	g_autofree char *written = g_strndup(text, length);
	g_autofree char *parsed = zf_fields_parse(written, stacks, error);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);

	if (!parsed || !zf_expand_braces(paths, parsed, error))
		return false;

	Matcher matcher = { .search = *search,
		            .wildcards = zf_wildcards_of(text),
		            .most = strchr(parsed, ZF_YEAR) ? ZF_MOST_DATED_MATCHES
		                                            : ZF_MOST_MATCHES };

	if (stacks[0]) /* each label has its own neighbours */
		matcher.search.from = INT64_MIN;

	g_autoptr(GPtrArray) found = walk(&matcher, paths, text + length, error);
	g_autofree char *path = path_of(parsed);
	g_auto(ZfGlob) whole =
	        zf_glob_compile(path, matcher.wildcards, (char *[ZF_MOST_LABELS]){ 0 });

	if (found && may_lack_first(&matcher, found)) {
		matcher.search.from = INT64_MIN;
		g_ptr_array_unref(found);
		found = walk(&matcher, paths, text + length, error);
	}
	if (!found)
		return false;
	g_ptr_array_sort(found, zf_compare_named);
	for (guint i = 0; i < found->len; i++)
		if (i == 0 || zf_compare_named(&found->pdata[i], &found->pdata[i - 1]) != 0)
			add_matched(matched, found->pdata[i], &whole, stacks);
	return found->len > 0 || zf_fail(error, FAILED, NOTHING_MATCHES);
}

/* A folder on the way may be named by a part of a mistyped address, which its error would quote. */
bool zf_pattern_match(GPtrArray *matched, const char *text, const ZfPatternSearch *search,
                      GError **error)
{
	g_autoptr(GError) cause = NULL;
	bool is_whole;

	if (add_matches(matched, text, search, &cause))
		return true;

	g_autofree char *name = zf_name_unfound(text, search->roots->options, &is_whole);
	bool is_remote = zf_address_cloud(text) || zf_address_is_encoded(text);

	g_set_error(error, cause->domain, cause->code, "%s: %s", name,
	            is_whole || is_remote || zf_error_is(cause, UNSUPPORTED) ||
	                            zf_error_is(cause, USAGE)
	                    ? cause->message
	                    : NOTHING_MATCHES);
	return false;
}
