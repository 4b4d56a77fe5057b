#include "zarrfs/cli/option_table.h"

#include <getopt.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/suggest.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/commands.h"
#include "zarrfs/store/copied_address.h"

#define OPERAND 1 /* what getopt returns for one, given a leading "-" */
#define FIRST_ROW 256

/* Names that end in "=" or "-" are prefixes. */
static const char *const fuse_options[] = {
	"allow_root", "auto_unmount", "debug",        "exec",     "noexec",
	"atime",      "noatime",      "fsname=",      "subtype=", "context=",
	"fscontext=", "defcontext=",  "rootcontext=", NULL,
};

/* These are for mount(8) and systemd, or cannot change a mount that is always ro,nosuid,nodev. */
static const char *const idle_options[] = {
	"ro",          "rw",       "dev",        "nodev",
	"suid",        "nosuid",   "defaults",   "default_permissions",
	"auto",        "noauto",   "user",       "user=",
	"nouser",      "users",    "owner",      "group",
	"nofail",      "_netdev",  "relatime",   "norelatime",
	"strictatime", "diratime", "nodiratime", "lazytime",
	"nolazytime",  "sync",     "async",      "dirsync",
	"nosymfollow", "silent",   "loud",       "nonempty",
	"comment=",    "x-",       "X-",         NULL,
};

static bool is_among(const char *const *names, const char *item)
{
	for (; *names; names++)
		if (strchr("=-", (*names)[strlen(*names) - 1]) ? g_str_has_prefix(item, *names)
		                                               : zf_is(item, *names))
			return true;
	return false;
}

static bool fail_unknown(const char *written, const char *name, GError **error)
{
	g_autoptr(GPtrArray) names = zf_option_names(NULL);
	const char *nearest = zf_nearest_name(name, names);

	return nearest ? zf_fail(error, USAGE, "unknown option %s; did you mean --%s?", written,
	                         nearest)
	               : zf_fail(error, USAGE, "unknown option %s", written);
}

static void add_folder(GString *folders, const char *name, const char *text)
{
	g_autofree char *value = zf_escape_value(text ? text : "yes");

	if (zf_find_keyword(name))
		g_string_append_printf(folders, "%s/%s/", name, value);
}

static bool apply(ZfOptions *options, const ZfOption *option, const char *text, GError **error)
{
	if (!zf_is_taken_by(option, options->command))
		return zf_fail(error, USAGE, "--%s is not an option of %s%s", option->name,
		               options->command->name,
		               zf_is(option->name, "catalog") || zf_is(option->name, "browse")
		                       ? "; mount with it, and name a dataset's folder"
		                       : "");
	if (!text != !option->value)
		return zf_fail(error, USAGE, "--%s %s value", option->name,
		               text ? "takes no" : "needs a");
	add_folder(options->folders, option->name, text);
	if (zf_set_option(options, option, text, error))
		return true;
	g_prefix_error(error, "--%s: ", option->name);
	return false;
}

static bool takes_list(const ZfOption *option)
{
	return option && option->value && strchr(option->value, ',');
}

/* `option` is the one before this item, and becomes its own. */
static bool apply_mount_option(ZfOptions *options, const char *item, const ZfOption **option,
                               GError **error)
{
	g_auto(GStrv) parts = g_strsplit(item, "=", 2);
	g_autofree char *written = g_strconcat("-o ", parts[0], NULL);
	g_autofree char *value = g_uri_unescape_string(parts[1], NULL);
	const ZfOption *before = *option;

	*option = zf_find_option(g_strdelimit(parts[0], "_", '-'), 0);
	if (is_among(idle_options, item))
		return true;
	if (*option && parts[1] && !value)
		return zf_fail(error, USAGE, "-o %s: a percent sign must be written %%25",
		               (*option)->name);
	if (*option)
		return apply(options, *option, value, error);
	if (is_among(fuse_options, item)) {
		g_ptr_array_add(options->fuse_options, g_strdup(item));
		return true;
	}
	return takes_list(before)
	               ? zf_fail(error, USAGE,
	                         "unknown option %s; a comma in the value of %s must be written %%2C",
	                         written, before->name)
	               : fail_unknown(written, parts[0], error);
}

static bool apply_mount_options(ZfOptions *options, const char *list, GError **error)
{
	g_auto(GStrv) items = g_strsplit(list, ",", -1);
	const ZfOption *option = NULL;

	for (char **item = items; *item; item++)
		if (**item && !apply_mount_option(options, *item, &option, error))
			return false;
	return true;
}

static bool fail_operands(const ZfOptions *options, const char *problem, GError **error)
{
	return zf_fail(error, USAGE, "%s; the form is \"zarrfs %s\"", problem,
	               options->command->usage);
}

/* A bare word that names no folder, and is nearly a command, is no store. */
static bool check_command(const char *word, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (const ZfCommand *command = zf_commands + 1; command->name; command++)
		g_ptr_array_add(names, (void *)command->name);
	if (strpbrk(word, "-./:") || !zf_nearest_name(word, names) ||
	    g_file_test(word, G_FILE_TEST_EXISTS))
		return true;
	zf_set_unknown_name(error, "command", word, names);
	return false;
}

/* "zarrfs export mnt" has always mounted a store in a folder of that name. */
static void mount_if_meant(ZfOptions *options)
{
	if (!options->command->takes_output || options->addresses->len != 1 || options->overwrite ||
	    options->deflate_level || options->wants_classic ||
	    !g_file_test(options->command->name, G_FILE_TEST_EXISTS))
		return;
	g_ptr_array_insert(options->addresses, 0, g_strdup(options->command->name));
	options->command = zf_commands;
}

static bool is_local_store(const char *path)
{
	for (const char *const *mark = zf_store_marks; *mark; mark++) {
		g_autofree char *inside = g_build_filename(path, *mark, NULL);

		if (g_file_test(inside, G_FILE_TEST_IS_REGULAR))
			return true;
	}
	return zf_is_named_as_container(path) && g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

/* Until now, every operand has been among the addresses. After a list, the last is easily
 * forgotten. */
static bool take_last_operand(ZfOptions *options, GError **error)
{
	const ZfCommand *command = options->command;
	GPtrArray *operands = options->addresses;
	const char *missing =
	        command->takes_output ? "a file to write is needed" : "a mount point is needed";

	if (command->takes_store && operands->len == 0)
		return fail_operands(options, "a store is needed", error);
	if (!command->takes_store && operands->len > 1)
		return fail_operands(options, "there are too many arguments", error);
	if (!command->takes_mountpoint && !command->takes_output)
		return true;
	if (operands->len == command->takes_store ||
	    (operands->len > 2 && is_local_store(operands->pdata[operands->len - 1])))
		return fail_operands(options, missing, error);
	*(command->takes_output ? &options->output : &options->mountpoint) =
	        g_ptr_array_steal_index(operands, operands->len - 1);
	return true;
}

static bool check_whole(const ZfOptions *options, GError **error)
{
	const ZfOfferOptions *offer = &options->offer;

	if (options->tiers.is_shared && !options->tiers.folder)
		return zf_fail(error, USAGE, "--cache-shared needs --cache-dir");
	if (options->is_catalog && options->addresses->len > 1)
		return zf_fail(error, USAGE, "--catalog takes one file");
	if (options->is_catalog &&
	    (offer->store.profile || offer->store.token_command || offer->expected))
		return zf_fail(
		        error, USAGE,
		        "with --catalog, give profile, token-command and expect in the sections that they are for");
	return zf_check_offer_options(options, error);
}

/* getopt takes abbreviations, which a later option could make ambiguous under a user's script. */
static bool take_argument(ZfOptions *options, int code, const char *word, GError **error)
{
	g_autofree char *flag = g_strndup(word, strcspn(word, "="));
	const ZfOption *option = g_str_has_prefix(flag, "--") ? zf_find_option(flag + 2, 0)
	                                                      : zf_find_option(NULL, code);

	if (code == OPERAND) {
		g_ptr_array_add(options->addresses, zf_address_meant(optarg));
		return true;
	}
	if (code == 'o')
		return apply_mount_options(options, optarg, error);
	if (!option && code == ':' && optopt == 'o')
		return zf_fail(error, USAGE, "%s needs a value", flag);
	if (options->command->takes_output && zf_is(word, "--classic") &&
	    (code == ':' || !zf_consists_of(optarg, G_CSET_DIGITS))) {
		optind -= code != ':'; /* with no version, what follows is a word of its own */
		options->wants_classic = true;
		return true;
	}
	if (!option)
		return fail_unknown(flag, flag + strspn(flag, "-"), error);
	return apply(options, option, code == '?' ? word : code == ':' ? NULL : optarg, error);
}

bool zf_options_parse(ZfOptions *options, int argc, char **argv, GError **error)
{
	g_autoptr(GArray) longs = g_array_new(true, true, sizeof(struct option));
	g_autoptr(GString) shorts = g_string_new("-:o:");

	*options = zf_default_options();
	options->command = zf_find_command(argc > 1 ? argv[1] : "");
	if (options->command != zf_commands) {
		argc--;
		argv++;
	} else if (argc > 1 && !check_command(argv[1], error)) {
		return false;
	}
	for (const ZfOption *row = zf_option_table; row < zf_option_table + zf_option_count;
	     row++) {
		struct option flag = { row->name, row->value ? required_argument : no_argument,
			               NULL, FIRST_ROW };

		if (row->name)
			g_array_append_val(longs, flag);
		if (row->letter)
			g_string_append_c(shorts, row->letter);
	}
	optind = 0;
	for (int word = 1, code; (code = getopt_long(argc, argv, shorts->str,
	                                             (struct option *)longs->data, NULL)) != -1;
	     word = optind)
		if (!take_argument(options, code, argv[word], error))
			return false;
	for (; optind < argc; optind++)
		g_ptr_array_add(options->addresses, zf_address_meant(argv[optind]));
	mount_if_meant(options);
	if (options->allow_other)
		g_ptr_array_add(options->fuse_options, g_strdup("allow_other"));
	return options->wants_help || options->wants_version ||
	       (take_last_operand(options, error) && check_whole(options, error));
}
