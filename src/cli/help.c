#include "zarrfs/cli/help.h"

#include "zarrfs/cli/commands.h"
#include "zarrfs/cli/option_table.h"

#define COLUMN 30

static bool is_of_use(const ZfOption *option, const ZfCommand *command)
{
	return !command || (zf_is_taken_by(option, command) &&
	                    (command == zf_commands || !option->is_for_mounting));
}

static void print_options(const ZfCommand *command)
{
	const char *heading = NULL;

	for (const ZfOption *row = zf_option_table; row < zf_option_table + zf_option_count;
	     row++) {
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

void zf_print_help(const ZfOptions *options)
{
	puts("zarrfs shows a Zarr store as netCDF and Zarr files.\n\nUsage:");
	for (const ZfCommand *command = zf_commands; command->name; command++)
		printf("  zarrfs %-*s%s\n", COLUMN - 7, command->usage, command->help);
	puts("\nSTORE is a path, or a URL: s3://, gs://, az://, http://, https:// or file://. It may be a\n"
	     "Zarr store, an Icechunk repository, a Kerchunk set or a zip. Several stores, or a pattern with\n"
	     "*, ? or {a,b}, are joined into one dataset.");
	print_options(options->command != zf_commands || options->has_operands ? options->command
	                                                                       : NULL);
	puts("\nEvery option can also be given as -o NAME[=VALUE], beside mount's own. Sizes are binary:\n"
	     "512M, 16MiB, 2G. In a mount, each view option is also a folder: MOUNTPOINT/vars/t2m/maps.nc.");
}
