#include "zarrfs/cli/option_table.h"

#include <errno.h>
#include <getopt.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/quote.h"
#include "zarrfs/base/suggest.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/commands.h"
#include "zarrfs/cli/option_value.h"
#include "zarrfs/store/naming.h"
#include "zarrfs/store/pattern.h"
#include "zarrfs/store/store.h"

#define OPERAND 1 /* what getopt returns for one, given a leading "-" */
#define FIRST_ROW 256

typedef struct {
	const char *text;
	int number; /* among the arguments, from 1 */
} Operand;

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

/* `lead` is the dashes, or the "-o ", before the name. A token may begin with a dash too. */
static bool fail_unknown(const char *lead, const char *name, GError **error)
{
	g_autoptr(GPtrArray) names = zf_option_names(NULL);
	const char *nearest = zf_nearest_name(name, names);
	bool is_word =
	        zf_is(lead, "--") ? zf_consists_of(name, G_CSET_a_2_z "-_") : strlen(name) == 1;
	g_autofree char *problem = is_word || zf_is_misspelling(name, nearest)
	                                   ? g_strconcat("unknown option ", lead, name, NULL)
	                                   : g_strdup("unknown option");

	return nearest ? zf_fail(error, USAGE, "%s; did you mean --%s?", problem, nearest)
	               : zf_fail(error, USAGE, "%s", problem);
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
	if (!text != !option->value && !option->may_say_no)
		return zf_fail(error, USAGE, "--%s %s value", option->name,
		               text ? "takes no" : "needs a");
	add_folder(options->folders, option->name, text);
	if (zf_take_value(options, option, text, error))
		return true;
	g_prefix_error(error, "--%s: ", option->name);
	return false;
}

static bool takes_list(const ZfOption *option)
{
	return option->value && strchr(option->value, ',');
}

/* `option` is the one before this item, and becomes its own. */
static bool apply_mount_option(ZfOptions *options, const char *item, const ZfOption **option,
                               GError **error)
{
	g_auto(GStrv) parts = g_strsplit(item, "=", 2);
	g_autofree char *written = g_strdup(parts[0]),
	                *value = g_uri_unescape_string(parts[1], NULL);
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
	return before && takes_list(before)
	               ? zf_fail(error, USAGE,
	                         "unknown option; a comma in the value of %s must be written %%2C",
	                         before->name)
	               : fail_unknown("-o ", written, error);
}

static bool apply_mount_options(ZfOptions *options, const char *list, GError **error)
{
	g_auto(GStrv) items = g_strsplit(list, ",", -1);
	const ZfOption *option = NULL;

	for (char **item = items; *item; item++) {
		if (**item && !apply_mount_option(options, *item, &option, error)) {
			g_prefix_error(error, "item %td of -o: ", item - items + 1);
			return false;
		}
	}
	return true;
}

/* An argument is named by its number, since it may hold a secret. */
static bool fail_at(int number, GError **error)
{
	g_prefix_error(error, "argument %d: ", number);
	return false;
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
	return zf_fail_unknown("command", word, names, error);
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

/* What is wrong with it later is told with its path, so that has to be fit for a message. */
static bool check_last_operand(const ZfCommand *command, const char *path, GError **error)
{
	if (zf_is_quotable_path(path, path))
		return true;
	if (command->takes_output)
		return !(strstr(path, "://") || zf_may_hold_secret(path)) ||
		       zf_fail(error, USAGE,
		               "this is an address, where the file to write is expected");
	return access(path, F_OK) == 0 || errno == ENOTCONN ||
	       zf_fail(error, FAILED, "mount point: %s%s", g_strerror(errno),
	               errno == ENOENT ? "; create the folder first" : "");
}

/* After a list of stores, the last operand is easily forgotten. */
static bool take_last_operand(ZfOptions *options, GArray *operands, GError **error)
{
	const ZfCommand *command = options->command;
	const char *missing =
	        command->takes_output ? "a file to write is needed" : "a mount point is needed";

	if (command->takes_store && operands->len == 0)
		return fail_operands(options, "a store is needed", error);
	if (!command->takes_store && operands->len > 1)
		return fail_operands(options, "there are too many arguments", error);
	if (!command->takes_mountpoint && !command->takes_output)
		return true;
	if (operands->len == command->takes_store)
		return fail_operands(options, missing, error);

	Operand last = g_array_index(operands, Operand, operands->len - 1);

	if (operands->len > 2 && is_local_store(last.text))
		return fail_operands(options, missing, error);
	g_array_set_size(operands, operands->len - 1);
	*(command->takes_output ? &options->output : &options->mountpoint) = g_strdup(last.text);
	return check_last_operand(command, last.text, error) || fail_at(last.number, error);
}

/* The half of an address that a space has parted must fail before the other half is named. */
static bool check_among_several(const char *address, GError **error)
{
	return strstr(address, "://") || !strchr(address, '@') || zf_is_pattern(address) ||
	       zf_is_quotable_path(address, address) ||
	       zf_fail(error, FAILED, "%s; put an address with spaces in quotes",
	               g_strerror(ENOENT));
}

static bool take_addresses(ZfOptions *options, const GArray *operands, GError **error)
{
	ZfStoreOptions *store = &options->dataset.store;

	for (guint i = 0; i < operands->len; i++) {
		const Operand *operand = &g_array_index(operands, Operand, i);
		g_autofree char *place = g_strdup_printf("argument %d", operand->number);

		if (!zf_take_address(options, operand->text, place, NULL, error) ||
		    (i > 0 && !check_among_several(options->addresses->pdata[i], error)))
			return fail_at(operand->number, error);
	}
	return !store->endpoint_url ||
	       zf_choose_endpoint_cloud(options->addresses, &store->endpoint_cloud, error);
}

static bool check_whole(const ZfOptions *options, GError **error)
{
	const ZfDatasetOptions *spec = &options->dataset;

	if (options->tiers.is_shared && !options->tiers.folder)
		return zf_fail(error, USAGE, "--cache-shared needs --cache-dir");
	if (options->is_catalog && options->addresses->len > 1)
		return zf_fail(error, USAGE, "--catalog takes one file");
	if (options->is_catalog &&
	    (spec->store.profile || spec->store.token_command || spec->expected))
		return zf_fail(
		        error, USAGE,
		        "with --catalog, give profile, token-command and expect in the sections that they are for");
	return zf_check_dataset_options(options, error);
}

/* For `export`, --classic needs no version. */
static bool is_bare_classic(const ZfOptions *options, const char *word)
{
	return options->command->takes_output && zf_is(word, "--classic");
}

/* getopt takes abbreviations, which a later option could make ambiguous under a user's script. */
static bool take_argument(ZfOptions *options, int code, const char *word, GError **error)
{
	g_autofree char *flag = g_strndup(word, strcspn(word, "="));
	const ZfOption *option = g_str_has_prefix(flag, "--") ? zf_find_option(flag + 2, 0)
	                                                      : zf_find_option(NULL, code);

	if (code == 'o')
		return apply_mount_options(options, optarg, error);
	if (!option && code == ':' && optopt == 'o')
		return zf_fail(error, USAGE, "-o needs a value");
	if (is_bare_classic(options, word)) {
		options->wants_classic = true;
		return true;
	}
	if (!option)
		return fail_unknown(g_str_has_prefix(flag, "--") ? "--" : "-",
		                    flag + strspn(flag, "-"), error);
	return apply(options, option, code == '?' ? word : code == ':' ? NULL : optarg, error);
}

/* `skipped` arguments have come before argv[1]. */
static bool take_arguments(ZfOptions *options, int argc, char **argv, int skipped, GArray *operands,
                           GError **error)
{
	g_autoptr(GArray) longs = g_array_new(true, true, sizeof(struct option));
	g_autoptr(GString) shorts = g_string_new("-:o:");

	for (const ZfOption *row = zf_option_table; row->help; row++) {
		bool may_be_bare = row->may_say_no ||
		                   (options->command->takes_output && zf_is(row->name, "classic"));
		struct option flag = { .name = row->name,
			               .has_arg = may_be_bare  ? optional_argument
			                          : row->value ? required_argument
			                                       : no_argument,
			               .val = FIRST_ROW };

		if (row->name)
			g_array_append_val(longs, flag);
		if (row->letter)
			g_string_append_c(shorts, row->letter);
	}
	optind = 0;
	for (int word = 1, code; (code = getopt_long(argc, argv, shorts->str,
	                                             (struct option *)longs->data, NULL)) != -1;
	     word = optind) {
		bool is_version = code == OPERAND && is_bare_classic(options, argv[word - 1]) &&
		                  zf_consists_of(optarg, G_CSET_DIGITS);

		if (code == OPERAND && !is_version)
			g_array_append_vals(operands,
			                    &(Operand){ .text = optarg, .number = skipped + word },
			                    1);
		else if (!take_argument(options, code, is_version ? "--classic=" : argv[word],
		                        error))
			return fail_at(skipped + word, error);
	}
	for (int word = optind; word < argc; word++)
		g_array_append_vals(operands,
		                    &(Operand){ .text = argv[word], .number = skipped + word }, 1);
	return true;
}

bool zf_options_parse(ZfOptions *options, int argc, char **argv, GError **error)
{
	g_autoptr(GArray) operands = g_array_new(false, false, sizeof(Operand));

	*options = zf_default_options();
	options->command = zf_find_command(argc > 1 ? argv[1] : "");

	int skipped = options->command != zf_commands;

	if (!skipped && argc > 1 && !check_command(argv[1], error))
		return fail_at(1, error);
	if (!take_arguments(options, argc - skipped, argv + skipped, skipped, operands, error))
		return false;
	if (options->allow_other)
		g_ptr_array_add(options->fuse_options, g_strdup("allow_other"));
	options->has_operands = operands->len > 0;
	return options->wants_help || options->wants_version ||
	       (take_last_operand(options, operands, error) &&
	        take_addresses(options, operands, error) && check_whole(options, error));
}
