#include "zarrfs/cli/option_value.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/ini.h"
#include "zarrfs/base/quote.h"
#include "zarrfs/base/suggest.h"
#include "zarrfs/base/text_file.h"
#include "zarrfs/base/util.h"
#include "zarrfs/store/address.h"
#include "zarrfs/store/copied_address.h"
#include "zarrfs/store/naming.h"

#define SHORTEST_SECRET 4
#define MOST_EXTRA_LETTERS 3

static bool repeats_a_word(const char *message, const char *text)
{
	for (const char *at = text; *at; at++) {
		size_t length = strspn(at, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS);
		g_autofree char *start = g_strndup(at, SHORTEST_SECRET);

		if (length >= SHORTEST_SECRET && strcasestr(message, start))
			return true;
		at += length - (length > 0);
	}
	return false;
}

bool zf_take_value(ZfOptions *options, const ZfOption *option, const char *text, GError **error)
{
	g_autoptr(GError) cause = NULL;

	if (!text || option->takes_secrets)
		return zf_set_option(options, option, text, error);
	if (zf_may_hold_secret(text))
		return zf_fail(
		        error, USAGE,
		        "the value seems to hold a password or a token, where %s is expected",
		        option->value);
	if (zf_set_option(options, option, text, &cause))
		return true;

	const char *unquoted = cause->domain == ZF_ERROR ? *zf_error_unquoted(cause) : NULL;

	/* Should a parser quote the text without saying so, its message gives way to the form. */
	return !unquoted && repeats_a_word(cause->message, text)
	               ? zf_fail(error, USAGE, "the value is no valid %s: %s", option->value,
	                         option->help)
	               : zf_fail(error, USAGE, "%s", unquoted ? unquoted : cause->message);
}

static bool take_one(ZfOptions *options, const char *text, const char *place, const char *folder,
                     GError **error)
{
	g_autofree char *meant = zf_address_meant(text);
	g_auto(ZfAddress) parsed = { 0 };
	bool is_relative = folder && *meant && *meant != '/' && !strstr(meant, "://");
	char *address = is_relative ? g_build_filename(folder, meant, NULL) : g_strdup(meant);

	g_ptr_array_add(options->addresses, address);
	zf_note_address_place(&options->dataset.store, address, place, strlen(meant));
	return zf_address_parse(address, &parsed, error);
}

/* A relative path starts from the list's own folder, if it has one. */
static bool take_list(ZfOptions *options, const char *path, GError **error)
{
	g_autofree char *folder =
	        g_file_test(path, G_FILE_TEST_IS_REGULAR) && !g_str_has_prefix(path, "/dev/")
	                ? g_path_get_dirname(path)
	                : NULL;
	g_autofree char *text = zf_read_text(path, "the list after @", error);
	guint before = options->addresses->len;

	if (!text)
		return false;

	ZfIniLine line = zf_ini_start(text);

	for (const char *address; (address = zf_ini_next_whole(&line));) {
		g_autofree char *place = g_strdup_printf("line %zu of the list", line.number);

		if (!take_one(options, address, place, folder, error)) {
			g_prefix_error(error, "%s: ", place);
			return false;
		}
	}
	return options->addresses->len > before ||
	       zf_fail(error, USAGE, "the list after @ has no address");
}

bool zf_take_address(ZfOptions *options, const char *text, const char *place, const char *folder,
                     GError **error)
{
	if (*text != '@')
		return take_one(options, text, place, folder, error);

	g_autofree char *path = g_canonicalize_filename(text + 1, folder);

	return take_list(options, path, error);
}

bool zf_is_misspelling(const char *word, const char *name)
{
	return name && zf_consists_of(word, G_CSET_a_2_z "-_") &&
	       strlen(word) <= strlen(name) + MOST_EXTRA_LETTERS;
}

bool zf_fail_unknown(const char *kind, const char *wrong, GPtrArray *names, GError **error)
{
	const char *nearest = zf_nearest_name(wrong, names);

	if (zf_is_misspelling(wrong, nearest))
		zf_set_unknown_name(error, kind, wrong, names);
	else if (nearest)
		zf_set_error(error, USAGE, "there is no such %s; did you mean \"%s\"?", kind,
		             nearest);
	else
		zf_set_error(error, USAGE, "there is no such %s", kind);
	return false;
}
