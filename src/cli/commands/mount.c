#include "zarrfs/cli/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef HAVE_SYSTEMD
#include <systemd/sd-daemon.h>
#endif

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/cli/catalog.h"
#include "zarrfs/cli/option_table.h"
#include "zarrfs/cli/session.h"
#include "zarrfs/cli/table.h"
#include "zarrfs/fuse/device.h"
#include "zarrfs/fuse/mount.h"

static int await_child(pid_t child, int channel)
{
	char ready;
	int status;

	if (TEMP_FAILURE_RETRY(read(channel, &ready, 1)) == 1)
		return EXIT_SUCCESS;
	return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status)
	                                                                : EXIT_FAILURE;
}

/*
 * Must come before any thread. Only the child returns, with a descriptor for leave_parent(). The
 * parent reports the mount: it exits with 0 once that is called, or else as the child does.
 */
static int fork_daemon(GError **error)
{
	int channel[2];
	pid_t child = pipe2(channel, O_CLOEXEC) == 0 ? fork() : -1;

	if (child < 0) {
		zf_set_error(error, FAILED, "cannot start the daemon: %s", g_strerror(errno));
		return -1;
	}
	close(channel[child ? 1 : 0]);
	if (child)
		_exit(await_child(child, channel[0]));
	return channel[1];
}

/* The terminal goes too. The folder stays: credentials are renewed by relative paths. */
static void leave_parent(int parent, bool keeps_errors)
{
	int null = open("/dev/null", O_RDWR);

	setsid();
	for (int stream = STDIN_FILENO; stream <= (keeps_errors ? STDOUT_FILENO : STDERR_FILENO);
	     stream++)
		dup2(null, stream);
	if (null > STDERR_FILENO)
		close(null);
	g_warn_if_fail(write(parent, "", 1) == 1);
	close(parent);
}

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

static void reread_catalog(ZfTree *tree, const void *options)
{
	g_autoptr(GError) error = NULL;

	if (!zf_read_catalog(tree, options, NULL, &error))
		zf_log(tree->services.log, ZF_LOG_ERROR, "the catalogue stays as it was: %s",
		       error->message);
}

/* The kernel would check them, but only if whoever mounted has told it to. */
static bool check_enforced(const ZfOptions *options, GError **error)
{
	if (!zf_is_fuse_descriptor(options->mountpoint))
		return true;
	ZF_EACH (ZfSetting, setting, options->settings)
		if (zf_matches("^(allow-other|uid|gid|umask)$", setting->option->name))
			return zf_fail(error, USAGE,
			               "--%s " ZF_UNENFORCED "; give that program its own options",
			               setting->option->name);
	ZF_EACH (char, option, options->fuse_options)
		if (zf_matches("^(allow_root|noexec|auto_unmount|\\w*context=)", option))
			return zf_fail(error, USAGE, "-o %.*s " ZF_UNENFORCED,
			               (int)strcspn(option, "="), option);
	return true;
}

static void say_what_is_mounted(const ZfOptions *options, const ZfTree *tree)
{
	if (tree->root->kind == ZF_DATASET)
		zf_print_files(options->mountpoint, &options->dataset);
	else
		zf_print_line(
		        "Each dataset is a folder below %s. \"zarrfs info FOLDER\" describes one.",
		        options->mountpoint);
	fflush(stdout);
}

bool zf_serve(const ZfOptions *given, int parent, bool lacks_namespace, GError **error)
{
	ZfOptions copy = *given, *options = &copy;
	g_autofree char *real_mountpoint = realpath(options->mountpoint, NULL);

	options->dataset.container.mountpoint =
	        real_mountpoint ? real_mountpoint : options->mountpoint;
	options->net.shares_connections = options->is_catalog;
	if (!check_uncovered(options, options->dataset.container.mountpoint, error))
		return false;

	g_auto(ZfSession) session = { 0 };
	const ZfServices *services = &session.services;

	zf_refresher_reserve_signal();
	if (!zf_session_open(&session, options, error))
		return false;
	ZF_EACH (char, fault, session.faults)
		zf_log(services->log, ZF_LOG_ERROR, "%s", fault);

	const ZfTree *tree = session.tree;
	g_autoptr(ZfMount) mount = zf_mount_new(
	        g_steal_pointer(&session.tree), source_of(options->addresses->pdata[0], tree->name),
	        options->mountpoint, options->fuse_options, lacks_namespace, error);

	if (!mount)
		return false;
	zf_log(services->log, ZF_LOG_INFO, "%s is mounted on %s", tree->name, options->mountpoint);
	if (zf_output_is_terminal() && !options->program &&
	    !zf_is_fuse_descriptor(options->mountpoint))
		say_what_is_mounted(options, tree);
#ifdef HAVE_SYSTEMD
	if (!options->program)
		sd_notify(false, "READY=1");
#endif
	if (parent >= 0 && !options->program)
		zf_log_detach(services->log);
	if (parent >= 0)
		leave_parent(parent, options->program != NULL);
	return zf_mount_serve(mount, options->is_catalog ? reread_catalog : NULL, options, error);
}

bool zf_run_mount(const ZfOptions *options, GError **error)
{
	if (!zf_mount_check(options->mountpoint, error) || !check_enforced(options, error))
		return false;

	int parent = options->foreground ? -1 : fork_daemon(error);

	return (options->foreground || parent >= 0) && zf_serve(options, parent, false, error);
}
