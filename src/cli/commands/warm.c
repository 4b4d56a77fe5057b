#include "zarrfs/cli/commands.h"

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/ask.h"
#include "zarrfs/cli/mounted.h"

static bool keep_summary(const ZfOperation *operation, void *summary, GError **error)
{
	g_string_append_len(summary, operation->output, (gssize)operation->progress.size);
	return true;
}

bool zf_run_warm(const ZfOptions *given, GError **error)
{
	ZfOptions options = *given;
	g_auto(ZfRunner) runner = { 0 };
	g_autoptr(GString) summary = g_string_new(NULL);
	bool names_cache = options.tiers.folder || options.tiers.servers;

	if (names_cache == zf_names_mounted_folder(given))
		return zf_fail(
		        error, USAGE, "%s",
		        names_cache
		                ? "for a folder of a mount, warm fills the --cache-dir or --cache-pool that it was mounted with; for another, give the store's address"
		                : "warm needs --cache-dir or --cache-pool");
	options.engine.spill_size = 0; /* nothing will be read */
	options.memory = MIN(options.memory, ZF_GIB);

	bool ok = zf_runner_start(&runner, &options, ZF_WARM, NULL, error) &&
	          zf_runner_run(&runner, "chunks", keep_summary, summary, error);

	fputs(summary->str, stdout);
	return ok;
}
