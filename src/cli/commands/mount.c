#include "zarrfs/cli/commands.h"

#include <string.h>
#ifdef HAVE_SYSTEMD
#include <systemd/sd-daemon.h>
#endif

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/catalog.h"
#include "zarrfs/cli/daemon.h"
#include "zarrfs/cli/files.h"
#include "zarrfs/cli/session.h"
#include "zarrfs/cli/table.h"
#include "zarrfs/fuse/mount.h"
#include "zarrfs/tree/refresher.h"

/* As it was written, by which "mount -a" knows its line of fstab; but never with a secret. */
static const char *source_of(const char *address, const char *name)
{
	return g_str_has_prefix(address, name) && !strpbrk(address, "?#") ? address : name;
}

/* What lies under the mount point is out of reach once it is mounted. */
static bool check_uncovered(const ZfOptions *options, const char *mountpoint, GError **error)
{
	const char *address = options->addresses->pdata[0];
	g_autofree char *real =
	        options->dataset.is_browsed || options->is_catalog ? realpath(address, NULL) : NULL;

	return !real || !zf_lies_in(real, mountpoint) ||
	       zf_fail(error, USAGE, "the mount would cover %s; choose another mount point",
	               address);
}

static void print_folders(const char *mountpoint)
{
	zf_print_line("Each dataset is a folder below %s. \"zarrfs info FOLDER\" describes one.",
	              mountpoint);
}

bool zf_run_mount(const ZfOptions *given, GError **error)
{
	ZfOptions copy = *given, *options = &copy;

	if (!zf_mount_check(options->mountpoint, error))
		return false;

	g_autofree char *real_mountpoint = realpath(options->mountpoint, NULL);

	options->dataset.container.mountpoint =
	        real_mountpoint ? real_mountpoint : options->mountpoint;
	options->net.shares_connections = options->is_catalog;
	if (!check_uncovered(options, options->dataset.container.mountpoint, error))
		return false;

	int parent = options->foreground ? 0 : zf_daemon_fork(error);
	g_auto(ZfSession) session = { 0 };
	const ZfServices *services = &session.services;

	zf_refresher_reserve_signal();
	if (parent < 0 || !zf_session_open(&session, options, error))
		return false;

	const ZfTree *tree = session.tree;
	ZfMountOptions chosen = { .source = source_of(options->addresses->pdata[0], tree->name),
		                  .mountpoint = options->mountpoint,
		                  .fuse_options = options->fuse_options,
		                  .read_catalog = options->is_catalog ? zf_reread_catalog : NULL,
		                  .context = options };
	g_autoptr(ZfMount) mount = zf_mount_new(g_steal_pointer(&session.tree), &chosen, error);

	if (!mount)
		return false;
	zf_log(services->log, ZF_LOG_INFO, "%s is mounted on %s", tree->name, options->mountpoint);
	if (zf_output_is_terminal()) {
		if (tree->root->kind == ZF_DATASET)
			zf_print_files(options->mountpoint, &options->dataset);
		else
			print_folders(options->mountpoint);
		fflush(stdout);
	}
#ifdef HAVE_SYSTEMD
	sd_notify(false, "READY=1");
#endif
	if (!options->foreground) {
		zf_log_detach(services->log);
		zf_daemon_ready(parent);
	}
	return zf_mount_serve(mount, error);
}
