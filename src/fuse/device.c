#include "zarrfs/fuse/device.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/io.h"
#include "zarrfs/base/util.h"

#define DEVICE "/dev/fuse"
#define DEVICE_NUMBER makedev(10, 229)
#define HELPER "fusermount3"
#define DESCRIPTORS "/dev/fd/"
#define ALWAYS_WORKS "; \"zarrfs export\" writes a file, and needs no mount"

bool zf_is_fuse_descriptor(const char *mountpoint)
{
	uint64_t number;
	struct stat status;

	return g_str_has_prefix(mountpoint, DESCRIPTORS) &&
	       g_ascii_string_to_unsigned(mountpoint + strlen(DESCRIPTORS), 10, 0, G_MAXINT,
	                                  &number, NULL) &&
	       fstat((int)number, &status) == 0 && S_ISCHR(status.st_mode) &&
	       status.st_rdev == DEVICE_NUMBER;
}

static bool check_device(GError **error)
{
	g_auto(ZfDescriptor) device = open(DEVICE, O_RDWR | O_CLOEXEC);
	int cause = errno;
	const char *cure =
	        cause == EACCES
	                ? "it is closed to you, so ask the administrator for \"chmod 666 " DEVICE
	                  "\", or have the container's runtime mount it and pass /dev/fd/N"
	        : cause == EPERM
	                ? "the container or the job may not use it, so start it with \"--device " DEVICE
	                  "\", or allow it in its cgroup"
	                : "run \"modprobe fuse\", or start the container with \"--device " DEVICE
	                  " --cap-add SYS_ADMIN\"";

	return device >= 0 || zf_fail(error, FAILED, "cannot open " DEVICE ": %s; %s" ALWAYS_WORKS,
	                              g_strerror(cause), cure);
}

bool zf_mount_check(const char *mountpoint, GError **error)
{
	if (zf_is_fuse_descriptor(mountpoint))
		return true;

	g_auto(ZfDescriptor) folder = open(mountpoint, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder >= 0)
		return check_device(error);
	if (g_str_has_prefix(mountpoint, DESCRIPTORS))
		return zf_fail(error, FAILED, "%s is not an open descriptor of " DEVICE,
		               mountpoint);
	return zf_fail(error, FAILED, "mount point %s: %s%s", mountpoint, g_strerror(errno),
	               errno == ENOENT     ? "; create the folder first"
	               : errno == ENOTCONN ? "; clear the dead mount with \"fusermount3 -u\""
	                                   : "");
}

bool zf_fail_to_mount(const char *mountpoint, bool lacks_namespace, GError **error)
{
	g_autofree char *helper =
	        g_find_program_in_path(HELPER) ?: g_find_program_in_path("/usr/bin/" HELPER);
	struct stat status;
	bool is_setuid = helper && stat(helper, &status) == 0 && status.st_mode & S_ISUID;

	if (lacks_namespace)
		return zf_fail(
		        error, FAILED,
		        "cannot mount on %s: this system allows you no user namespace, and " HELPER
		        " %s; ask the administrator to raise user.max_user_namespaces or to install the package fuse3" ALWAYS_WORKS,
		        mountpoint,
		        !helper     ? "is not installed"
		        : is_setuid ? "has failed"
		                    : "is not setuid root");
	if (!is_setuid)
		return zf_fail(
		        error, FAILED,
		        "cannot mount on %s: " HELPER
		        " is not %s; install the system's package fuse3, or use \"zarrfs run\", which does without it" ALWAYS_WORKS,
		        mountpoint, helper ? "setuid root" : "installed");
	return zf_fail(
	        error, FAILED,
	        "cannot mount on %s: " HELPER
	        " has failed, as it does in a container without SYS_ADMIN; try \"zarrfs run\"" ALWAYS_WORKS,
	        mountpoint);
}

static bool write_setting(const char *path, const char *text)
{
	g_auto(ZfDescriptor) file = open(path, O_WRONLY | O_CLOEXEC);

	return file >= 0 && write(file, text, strlen(text)) == (ssize_t)strlen(text);
}

/* What the system mounts later, as an automounter does, still arrives. Ours does not leave. */
static bool enter(bool as_user)
{
	g_autofree char *user = g_strdup_printf("%u %u 1", geteuid(), geteuid()),
	                *group = g_strdup_printf("%u %u 1", getegid(), getegid());

	return unshare(CLONE_NEWNS | (as_user ? CLONE_NEWUSER : 0)) == 0 &&
	       (!as_user || (write_setting("/proc/self/setgroups", "deny") &&
	                     write_setting("/proc/self/uid_map", user) &&
	                     write_setting("/proc/self/gid_map", group))) &&
	       mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0;
}

/* There is no way back from half of it, so a child tries first. */
static bool can_enter(bool as_user)
{
	pid_t child = fork();
	int status;

	if (child == 0)
		_exit(!enter(as_user));
	return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

bool zf_enter_own_namespace(void)
{
	return can_enter(false) ? enter(false) : can_enter(true) && enter(true);
}
