#include "zarrfs/cli/option_table.h"

#include <errno.h>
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
static bool take_command(ZfOptions *options, const char *word, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (const ZfCommand *command = zf_commands + 1; command->name; command++) {
		g_ptr_array_add(names, (void *)command->name);
		options->command = zf_is(word, command->name) ? command : options->command;
	}
	if (options->command != zf_commands || strpbrk(word, "-./:") ||
	    !zf_nearest_name(word, names) || g_file_test(word, G_FILE_TEST_EXISTS))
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

	if (command->takes_program && !(options->program && *options->program))
		return fail_operands(options, "a program is needed, after --", error);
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
		    (i > 0 &&
		     !check_among_several(options->addresses->pdata[options->addresses->len - 1],
		                          error)))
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

/*
 * These two move `number` on if they take the next word as a value. getopt would take
 * abbreviations, which a later option could make ambiguous under a user's script.
 */
static bool take_name(ZfOptions *options, char **argv, int *number, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(argv[*number], "=", 2);
	const ZfOption *option = zf_find_option(parts[0] + 2, 0);
	const char *value = parts[1], *next = argv[*number + 1];

	if (!option)
		return fail_unknown("--", parts[0] + strspn(parts[0], "-"), error);
	/* For `export`, --classic needs no version. */
	if (options->command->takes_output && zf_is(argv[*number], "--classic") &&
	    !(next && zf_consists_of(next, G_CSET_DIGITS))) {
		options->wants_classic = true;
		return true;
	}
	if (!value && option->value && next)
		value = argv[++*number];
	return apply(options, option, value, error);
}

static bool take_letters(ZfOptions *options, char **argv, int *number, GError **error)
{
	const char *at = argv[*number] + 1;
	g_autofree char *written = g_strndup(at, strcspn(at, "="));

	for (; *at && *at != 'o'; at++) {
		const ZfOption *option = zf_find_option(NULL, *at);

		if (!(option ? apply(options, option, NULL, error)
		             : fail_unknown("-", written, error)))
			return false;
	}
	if (!*at)
		return true;

	const char *list = at[1] ? at + 1 : argv[++*number];

	return list ? apply_mount_options(options, list, error)
	            : zf_fail(error, USAGE, "-o needs a value");
}

bool zf_options_parse(ZfOptions *options, int argc, char **argv, GError **error)
{
	g_autoptr(GArray) operands = g_array_new(false, false, sizeof(Operand));
	bool takes_options = true;

	*options = zf_default_options();
	options->command = zf_commands;
	if (argc > 1 && !take_command(options, argv[1], error))
		return fail_at(1, error);
	for (int number = options->command == zf_commands ? 1 : 2;
	     number < argc && argv[number] && !options->program; number++) {
		Operand word = { .text = argv[number], .number = number };

		if (!takes_options || word.text[0] != '-' || !word.text[1])
			g_array_append_val(operands, word);
		else if (zf_is(word.text, "--") && options->command->takes_program)
			options->program = g_strdupv(argv + number + 1);
		else if (zf_is(word.text, "--"))
			takes_options = false;
		else if (!(word.text[1] == '-' ? take_name : take_letters)(options, argv, &number,
		                                                           error))
			return fail_at(word.number, error);
	}
	if (options->allow_other)
		g_ptr_array_add(options->fuse_options, g_strdup("allow_other"));
	options->has_operands = operands->len > 0;
	return options->wants_help || options->wants_version ||
	       (take_last_operand(options, operands, error) &&
	        take_addresses(options, operands, error) && check_whole(options, error));
}
