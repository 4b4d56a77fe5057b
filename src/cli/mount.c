#include "zarrfs/cli/commands.h"

#include <string.h>
#ifdef HAVE_SYSTEMD
#include <systemd/sd-daemon.h>
#endif

#include "zarrfs/cli/daemon.h"
#include "zarrfs/cli/files.h"
#include "zarrfs/cli/session.h"
#include "zarrfs/cli/table.h"
#include "zarrfs/fuse/mount.h"
#include "zarrfs/tree/refresher.h"

/* As it was written, by which "mount -a" knows its line of fstab; but never with a secret. */
static const char *source_of(const ZfOptions *options, const ZfStore *store)
{
	return g_str_has_prefix(options->address, zf_store_name(store)) &&
	                       !strpbrk(options->address, "?#")
	               ? options->address
	               : zf_store_name(store);
}

bool zf_run_mount(const ZfOptions *given, GError **error)
{
	ZfOptions copy = *given, *options = &copy;

	options->tree.is_mounted = true;
	options->tree.container.mountpoint = options->mountpoint;
	if (!zf_mount_check(options->mountpoint, error))
		return false;

	int parent = options->foreground ? 0 : zf_daemon_fork(error);
	g_auto(ZfSession) session = { 0 };
	const ZfServices *services = &session.services;

	zf_refresher_reserve_signal();
	if (parent < 0 || !zf_session_open(&session, options, error))
		return false;

	ZfMountOptions chosen = { source_of(options, session.store), options->mountpoint,
		                  options->fuse_options, options->access };
	g_autoptr(ZfMount) mount = zf_mount_new(g_steal_pointer(&session.tree), &chosen, error);

	if (!mount)
		return false;
	zf_log(services->log, ZF_LOG_INFO, "%s is mounted on %s", zf_store_name(session.store),
	       options->mountpoint);
	if (zf_output_is_terminal()) {
		zf_print_files(options->mountpoint, !options->tree.no_views);
		fflush(stdout);
	}
#ifdef HAVE_SYSTEMD
	sd_notify(false, "READY=1");
#endif
	if (!options->foreground) {
		zf_log_detach(services->log);
		zf_daemon_ready(parent);
	}
	return zf_mount_serve(mount, options->refresh, error);
}
