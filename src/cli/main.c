#include <signal.h>
#include <sys/resource.h>

#include "zarrfs/base/error.h"
#include "zarrfs/cli/daemon.h"
#include "zarrfs/cli/options.h"
#include "zarrfs/fuse/mount.h"
#include "zarrfs/tree/refresher.h"

#define EXIT_USAGE 2

/* Each connection is a descriptor, and the usual soft limit is 1024. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

static bool serve(const ZfOptions *options, const ZfServices *services, int parent, GError **error)
{
	ZfTree *tree = zf_tree_open(services, &options->tree, error);
	g_autoptr(ZfMount) mount = tree ? zf_mount_new(tree, services, options->mountpoint,
	                                               options->fuse_options, error)
	                                : NULL;

	if (!mount)
		return false;
	if (zf_store_remark(services->store))
		zf_log(services->log, ZF_LOG_WARNING, "%s", zf_store_remark(services->store));
	zf_log(services->log, ZF_LOG_INFO, "%s is mounted on %s", zf_store_name(services->store),
	       options->mountpoint);
	if (!options->foreground) {
		zf_log_detach(services->log);
		zf_daemon_ready(parent);
	}
	return zf_mount_serve(mount, options->refresh, error);
}

static bool mount_store(const ZfOptions *options, GError **error)
{
	if (!zf_mount_check(options->mountpoint, error))
		return false;

	int parent = options->foreground ? 0 : zf_daemon_fork(error);
	g_autoptr(ZfLog) log =
	        parent < 0 ? NULL : zf_log_new(options->log_level, options->log_file, error);

	if (!log)
		return false;
	raise_descriptor_limit();
	signal(SIGPIPE, SIG_IGN);
	zf_refresher_reserve_signal();

	ZfStats stats = { 0 };
	g_autoptr(ZfMemory) memory = zf_memory_new(options->memory, &stats);
	g_autoptr(ZfStore) store =
	        zf_store_open(options->address, &options->store, memory, &stats, error);

	return store && serve(options, &(ZfServices){ store, memory, &stats, log }, parent, error);
}

static bool run(const ZfOptions *options, GError **error)
{
	if (options->wants_help)
		zf_options_print_help(stdout);
	else if (options->wants_version)
		puts(PACKAGE_STRING);
	else
		return mount_store(options, error);
	return true;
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
