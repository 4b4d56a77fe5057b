#include <errno.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/quote.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/commands.h"
#include "zarrfs/cli/help.h"

#define EXIT_USAGE 2
#define TOKEN_OPTION "--token-command"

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
