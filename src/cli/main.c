#include <errno.h>

#include "zarrfs/base/error.h"
#include "zarrfs/cli/commands.h"
#include "zarrfs/cli/help.h"

#define EXIT_USAGE 2

static bool run(const ZfOptions *options, GError **error)
{
	if (options->wants_help)
		zf_print_help(options);
	else if (options->wants_version)
		puts(PACKAGE_STRING "\nOptional libraries:" FEATURES);
	else if (!options->command->run(options, error))
		return false;
	return (fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE ||
	       zf_fail(error, FAILED, "cannot write the output: %s", g_strerror(errno));
}

int main(int argc, char **argv)
{
	g_auto(ZfOptions) options = { 0 };
	g_autoptr(GError) error = NULL;

	if (zf_options_parse(&options, argc, argv, &error) && run(&options, &error))
		return EXIT_SUCCESS;

	g_autofree char *message = zf_printable(error->message);
	bool is_usage = zf_error_is(error, USAGE);

	fprintf(stderr, "zarrfs: %s%s\n", message, is_usage ? " (see zarrfs --help)" : "");
	return is_usage ? EXIT_USAGE : EXIT_FAILURE;
}
