#include <errno.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/quote.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/commands.h"
#include "zarrfs/cli/option_table.h"

#define COLUMN 30 /* of the help */
#define EXIT_USAGE 2
#define TOKEN_OPTION "--token-command"

static bool is_of_use(const ZfOption *option, const ZfCommand *command)
{
	return !command ||
	       (zf_is_taken_by(option, command) &&
	        (command == zf_commands || command->takes_program || !option->is_for_mounting));
}

static void print_options(const ZfCommand *command)
{
	const char *heading = NULL;

	for (const ZfOption *row = zf_option_table; row->help; row++) {
		heading = row->name ? heading : row->help;
		if (!row->name || !is_of_use(row, command))
			continue;

		g_autofree char *letter =
		        row->letter ? g_strdup_printf("-%c, ", row->letter) : g_strdup("");
		g_autofree char *usage =
		        g_strjoin("", letter, "--", row->name, " ", row->value, NULL);

		if (heading)
			printf("\n%s:\n", g_steal_pointer(&heading));
		printf("  %-*s  %s\n", COLUMN - 4, g_strchomp(usage), row->help);
	}
}

/*
 * The manual page and the shells' completion are made from this. After a command or a store, it
 * lists only the options that are of use there.
 */
static void print_help(const ZfOptions *options)
{
	puts("zarrfs shows a Zarr store, or an archive of files, as one netCDF file.\n\nUsage:");
	for (const ZfCommand *command = zf_commands; command->name; command++)
		printf("  zarrfs %-*s%s\n", COLUMN - 7, command->usage, command->help);
	puts("\nSTORE is a path, or a URL: s3://, gs://, az://, http://, https:// or file://. It may be a\n"
	     "Zarr store, a netCDF, HDF5, GRIB or GeoTIFF file, an Icechunk repository, a Kerchunk set or a zip.\n"
	     "Several stores, @LIST, or a pattern with *, ?, {a,b}, {time:%Y%m%d} or {NAME}, are joined.");
	print_options(options->command != zf_commands || options->has_operands ? options->command
	                                                                       : NULL);
	puts("\nEvery option can also be given as -o NAME[=VALUE], beside mount's own. Sizes are binary:\n"
	     "512M, 16MiB, 2G. In a mount, each view option is also a folder: MOUNTPOINT/vars/t2m/maps.nc.");
}

static bool run(const ZfOptions *options, GError **error)
{
	if (options->wants_help)
		print_help(options);
	else if (options->wants_version)
		puts(PACKAGE_STRING "\nOptional libraries:" FEATURES);
	else if (!options->command->run(options, error))
		return false;
	return (fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE ||
	       zf_fail(error, FAILED, "cannot write the output: %s", g_strerror(errno));
}

/* Any user can read a process's arguments, for as long as the mount lasts. Returns a copy. */
static GStrv hide_secrets(int argc, char **argv)
{
	GStrv words = g_strdupv(argv);

	for (int i = 1; i < argc; i++)
		if (zf_is(words[i - 1], TOKEN_OPTION) ||
		    (zf_may_hold_secret(words[i]) && !zf_is(words[i], TOKEN_OPTION)))
			memset(argv[i], '*', strlen(argv[i]));
	return words;
}

int main(int argc, char **argv)
{
	g_auto(GStrv) words = hide_secrets(argc, argv);
	g_auto(ZfOptions) options = { 0 };
	g_autoptr(GError) error = NULL;

	if (zf_options_parse(&options, argc, words, &error) && run(&options, &error))
		return EXIT_SUCCESS;

	g_autofree char *message = zf_printable(error->message);
	bool is_usage = zf_error_is(error, USAGE);

	fprintf(stderr, "zarrfs: %s%s\n", message, is_usage ? " (see zarrfs --help)" : "");
	return is_usage ? EXIT_USAGE : EXIT_FAILURE;
}
