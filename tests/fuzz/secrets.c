/*
 * Plants a made-up password where the input has a mark, and aborts if any output has a part of it.
 * The input is taken for a catalogue, a command line, an address and a reference. Nothing is
 * opened.
 */
#include "targets.h"

#include <stdio.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/catalog.h"
#include "zarrfs/cli/option_value.h"
#include "zarrfs/store/copied_address.h"
#include "zarrfs/store/naming.h"

#define WORD "hunterzq"
#define NUMBER "48213"
#define END "7Sesame"

/* The byte after a mark goes between the two parts, as a slash in a password does. */
static const struct {
	char mark;
	const char *before, *after;
} plants[] = {
	{ .mark = '\1', .before = "me:" WORD, .after = END "@" },
	{ .mark = '\2', .before = "me:" NUMBER, .after = END "@" },
	{ .mark = '\3', .before = "?token", .after = WORD END },
	{ .mark = '\4', .before = "token-command", .after = "echo " WORD END "\n" },
};

static bool has_secret(const char *text)
{
	return text && (strcasestr(text, WORD) || strstr(text, NUMBER) || strcasestr(text, END));
}

static void check(const char *output)
{
	if (has_secret(output)) {
		fprintf(stderr, "the password is in: %s\n", output);
		abort();
	}
}

static void check_error(const GError *error)
{
	check(error ? error->message : NULL);
}

static char *plant(const char *text)
{
	GString *planted = g_string_new(NULL);

	for (const char *at = text; *at; at++) {
		size_t i = 0;

		while (i < G_N_ELEMENTS(plants) && plants[i].mark != *at)
			i++;
		if (i == G_N_ELEMENTS(plants) || !at[1]) {
			g_string_append_c(planted, *at);
			continue;
		}
		g_string_append_printf(planted, "%s%c%s", plants[i].before, *++at, plants[i].after);
		/* A token that starts a line ends it too: with ".nc" after it, it is any file's
		 * name. */
		if (*at == '\n' && g_str_has_suffix(planted->str, END))
			g_string_append_c(planted, '\n');
	}
	return g_string_free(planted, false);
}

/* What is said when nothing is found there. */
static void check_address(const char *address, const ZfStoreOptions *options)
{
	g_autofree char *name = zf_name_unfound(address, options, NULL);
	g_autoptr(GError) error = g_error_new_literal(ZF_ERROR, ZF_ERROR_FAILED, name);

	zf_suggest_bucket_address(address, &error);
	check_error(error);
}

/* A value that is accepted may be quoted later, as the name of a variable is. */
static void check_accepted(const ZfOptions *options)
{
	ZF_EACH (char, address, options->addresses)
		check_address(address, &options->dataset.store);
	ZF_EACH (ZfSetting, setting, options->settings)
		if (!setting->option->takes_secrets)
			check(setting->text);
}

static void read_as_catalog(const char *text)
{
	g_auto(ZfOptions) options = zf_default_options();
	ZfIo io = { .context.log = zf_log_new(ZF_LOG_ERROR, "/dev/null", NULL) };
	g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GError) error = NULL;

	zf_log_detach(io.context.log);

	GPtrArray *specs =
	        zf_parse_catalog(text, strlen(text), "/a.ini", &options, &io, faults, &error);

	check_error(error);
	ZF_EACH (char, fault, faults)
		check(fault);
	for (guint i = 0; specs && i < specs->len; i++) {
		const ZfDatasetSpec *spec = specs->pdata[i];

		check(spec->path);
		check_error(spec->fault);
		if (!spec->fault)
			check_accepted(spec->owner);
	}
	g_clear_pointer(&specs, g_ptr_array_unref);
	zf_log_free(io.context.log);
}

/* A word to each line. */
static void read_as_command(const char *text)
{
	g_autofree char *line = g_strconcat("zarrfs\n", text, NULL);
	g_auto(GStrv) words = g_strsplit(line, "\n", -1);
	g_auto(ZfOptions) options = { 0 };
	g_autoptr(GError) error = NULL;

	if (!zf_options_parse(&options, (int)g_strv_length(words), words, &error))
		check_error(error);
	else if (!options.wants_help && !options.wants_version)
		check_accepted(&options);
}

static void read_as_reference(const char *text, const char *set)
{
	g_auto(ZfAddress) address = { 0 };
	g_auto(ZfUrl) url = { 0 };
	g_autoptr(GError) error = NULL;

	zf_address_parse(set, &address, NULL);

	g_autoptr(ZfReach) reach = zf_reach_new(&address, &(ZfReachOptions){ 0 }, NULL, NULL);

	if (zf_url_parse(text, &reach->base, &url, &error) && zf_reach_check(reach, &url, &error)) {
		g_autofree char *whole = zf_url_name(&url), *name = zf_reach_quotable(reach, whole);

		check(name);
	}
	check_error(error);
}

void fuzz_secrets(const char *data, size_t size)
{
	g_autofree char *marked = g_strndup(data, size), *text = plant(marked);

	/* libFuzzer learns the strings that are searched for, and may write one as a plain name. */
	if (has_secret(marked))
		return;
	read_as_catalog(text);
	read_as_command(text);
	read_as_reference(text, "/sets/set.json");
	read_as_reference(text, "https://host/sets/set.json");
	check_address(text, &(ZfStoreOptions){ 0 });
}
