#include "zarrfs/cli/option_table.h"

#include <getopt.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/suggest.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/commands.h"

#define OPERAND 1 /* what getopt returns for one, given a leading "-" */
#define FIRST_ROW 256
#define HELP_COLUMN 30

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

static bool is_taken_by(const ZfOption *option, const ZfCommand *command)
{
	g_autofree char *word = g_strconcat(" ", command->name, " ", NULL);

	return option->commands ? !*option->commands || strstr(option->commands, word)
	                        : command->takes_store;
}

static bool fail_unknown(const char *written, const char *name, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (size_t i = 0; i < zf_option_count; i++)
		if (zf_option_table[i].name)
			g_ptr_array_add(names, (void *)zf_option_table[i].name);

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
	if (!is_taken_by(option, options->command))
		return zf_fail(error, USAGE, "--%s is not an option of %s", option->name,
		               options->command->name);
	if (!text != !option->value)
		return zf_fail(error, USAGE, "--%s %s value", option->name,
		               text ? "takes no" : "needs a");
	add_folder(options->folders, option->name, text);
	if (option->parse(option, text, (char *)options + option->offset, error))
		return true;
	g_prefix_error(error, "--%s: ", option->name);
	return false;
}

static const ZfOption *find(const char *name, int letter)
{
	for (const ZfOption *option = zf_option_table; option < zf_option_table + zf_option_count;
	     option++)
		if (name ? zf_is(option->name, name) : option->letter == letter)
			return option;
	return NULL;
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

	*option = find(g_strdelimit(parts[0], "_", '-'), 0);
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

static bool take_operand(ZfOptions *options, const char *text, GError **error)
{
	char **field = options->command->takes_store && !options->address ? &options->address
	               : options->command->takes_mountpoint && !options->mountpoint
	                       ? &options->mountpoint
	               : options->command->takes_output && !options->output ? &options->output
	                                                                    : NULL;

	if (!field)
		return fail_operands(options, "there are too many arguments", error);
	*field = g_strdup(text);
	return true;
}

/* "zarrfs export mnt" has always mounted a store in a folder of that name. */
static void mount_if_meant(ZfOptions *options)
{
	if (!options->command->takes_output || options->output || !options->address ||
	    options->overwrite || options->deflate_level || options->wants_classic ||
	    !g_file_test(options->command->name, G_FILE_TEST_EXISTS))
		return;
	options->mountpoint = options->address;
	options->address = g_strdup(options->command->name);
	options->command = zf_commands;
}

static bool check_whole(const ZfOptions *options, GError **error)
{
	const ZfShapeOptions *shapes = &options->tree.view.shapes;

	if (options->command->takes_store && !options->address)
		return fail_operands(options, "a store is needed", error);
	if (options->command->takes_mountpoint && !options->mountpoint)
		return fail_operands(options, "a mount point is needed", error);
	if (options->command->takes_output && !options->output)
		return fail_operands(options, "a file to write is needed", error);
	if (options->tiers.is_shared && !options->tiers.folder)
		return zf_fail(error, USAGE, "--cache-shared needs --cache-dir");
	return !shapes->chunks || shapes->ratio == 0 ||
	       zf_fail(error, USAGE, "--chunks and --chunk-ratio cannot both be given");
}

/* getopt takes abbreviations, which a later option could make ambiguous under a user's script. */
static bool take_argument(ZfOptions *options, int code, const char *word, GError **error)
{
	g_autofree char *flag = g_strndup(word, strcspn(word, "="));
	const ZfOption *option =
	        g_str_has_prefix(flag, "--") ? find(flag + 2, 0) : find(NULL, code);

	if (code == OPERAND)
		return take_operand(options, optarg, error);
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
		if (!take_operand(options, argv[optind], error))
			return false;
	mount_if_meant(options);
	if (options->allow_other)
		g_ptr_array_add(options->fuse_options, g_strdup("allow_other"));
	return options->wants_help || options->wants_version || check_whole(options, error);
}

void zf_options_print_help(FILE *out)
{
	fputs("zarrfs shows a Zarr store as netCDF and Zarr files.\n\nUsage:\n", out);
	for (const ZfCommand *command = zf_commands; command->name; command++)
		fprintf(out, "  zarrfs %-*s%s\n", HELP_COLUMN - 7, command->usage, command->help);
	fputs("\nSTORE is a path, or a URL: s3://, gs://, az://, http://, https:// or file://. It may be a\n"
	      "Zarr store, an Icechunk repository, a Kerchunk set or a zip.\n",
	      out);
	for (const ZfOption *row = zf_option_table; row < zf_option_table + zf_option_count;
	     row++) {
		g_autofree char *letter =
		        row->letter ? g_strdup_printf("-%c, ", row->letter) : g_strdup("");
		g_autofree char *usage =
		        g_strjoin("", letter, "--", row->name, " ", row->value, NULL);

		if (row->name)
			fprintf(out, "  %-*s%s\n", HELP_COLUMN - 2, usage, row->help);
		else
			fprintf(out, "\n%s:\n", row->help);
	}
	fputs("\nEvery option can also be given as -o NAME[=VALUE], beside mount's own. Sizes are binary:\n"
	      "512M, 16MiB, 2G. In a mount, each view option is also a folder: MOUNTPOINT/vars/t2m/maps.nc.\n",
	      out);
}
