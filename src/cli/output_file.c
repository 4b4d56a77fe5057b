#include "zarrfs/cli/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/io.h"
#include "zarrfs/base/util.h"
#include "zarrfs/base/workers.h"

#define STOP SIGUSR1 /* for the watcher, from this file */
#define MOST_OPEN_FOLDERS 16
#define MOST_REMOVALS 100

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	remove(path);
	return 0;
}

/* The thread that writes may add a file meanwhile. */
static void remove_all(const char *path)
{
	for (int n = 0; n < MOST_REMOVALS; n++)
		if (nftw(path, remove_one, MOST_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) !=
		            0 &&
		    errno == ENOENT && access(path, F_OK) != 0)
			return;
}

static void *watch(void *context)
{
	const ZfOutputFile *output = context;
	siginfo_t taken = { 0 };

	while (sigwaitinfo(&output->signals, &taken) < 0)
		continue;
	if (taken.si_signo == STOP && taken.si_pid == getpid())
		return NULL;
	remove_all(output->temporary);
	pthread_sigmask(SIG_UNBLOCK, &output->signals, NULL);
	raise(taken.si_signo);
	return NULL;
}

/* A signal that is ignored, as under nohup, stays so. */
static void block_signals(sigset_t *signals)
{
	static const int fatal[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	struct sigaction action;

	sigemptyset(signals);
	sigaddset(signals, STOP);
	for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
		if (sigaction(fatal[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(signals, fatal[i]);
	pthread_sigmask(SIG_BLOCK, signals, NULL);
}

static bool is_zarr_store(const char *path)
{
	g_autofree char *v2 = g_build_filename(path, ".zgroup", NULL),
	                *v3 = g_build_filename(path, "zarr.json", NULL);

	return access(v2, F_OK) == 0 || access(v3, F_OK) == 0;
}

static bool check_replaceable(const ZfOutputFile *output, GError **error)
{
	const char *path = output->path;
	struct stat status;

	if (lstat(path, &status) != 0)
		return (errno == ENOENT && *path && !g_str_has_suffix(path, "/")) ||
		       zf_fail(error, FAILED, "%s: %s", path, g_strerror(errno));
	if (output->is_store ? !S_ISDIR(status.st_mode) || !is_zarr_store(path)
	                     : !S_ISREG(status.st_mode))
		return zf_fail(error, FAILED, "%s exists, and is not a %s", path,
		               output->is_store ? "Zarr store" : "plain file");
	return output->may_replace ||
	       zf_fail(error, FAILED, "%s exists; --overwrite replaces it", path);
}

/* What is replaced is no more open to others afterwards. */
static int make_temporary(const ZfOutputFile *output, char *name)
{
	struct stat old;
	int mode = (int)(lstat(output->path, &old) == 0 ? old.st_mode & 0777 : 0777);

	if (!output->is_store)
		return g_mkstemp_full(name, O_WRONLY | O_CLOEXEC, mode & 0666);
	return g_mkdtemp_full(name, mode | S_IRWXU) ? open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
	                                            : -1;
}

bool zf_output_file_open(ZfOutputFile *output, const char *path, bool may_replace, bool is_store,
                         GError **error)
{
	*output = (ZfOutputFile){ .path = g_strdup(path),
		                  .may_replace = may_replace,
		                  .is_store = is_store };
	while (is_store && g_str_has_suffix(output->path, "/"))
		output->path[strlen(output->path) - 1] = '\0';

	g_autofree char *folder = g_path_get_dirname(output->path);
	g_autofree char *temporary = g_build_filename(folder, ".zarrfs-export-XXXXXX", NULL);

	if (!check_replaceable(output, error))
		return false;
	block_signals(&output->signals);
	output->descriptor = make_temporary(output, temporary);
	if (output->descriptor < 0)
		return zf_fail(error, FAILED, "cannot write in %s: %s", folder, g_strerror(errno));
	output->temporary = g_steal_pointer(&temporary);
	output->is_watched = pthread_create(&output->watcher, NULL, watch, output) == 0;
	return output->is_watched || zf_fail(error, FAILED, ZF_NO_THREAD);
}

/* It goes by the descriptor, so that a folder which a signal has removed is not made again. */
bool zf_output_file_add(const ZfOutputFile *output, const char *path, const char *bytes,
                        size_t size, GError **error)
{
	g_autofree char *folders = g_strdup(path);

	if (*path == '/' || zf_matches("(^|/)\\.\\.(/|$)", path))
		return zf_fail(error, INVALID, "a name in the store would lead out of it");
	for (char *slash = folders; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdirat(output->descriptor, folders, 0777);
	}

	int file = openat(output->descriptor, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	bool ok = file >= 0 && zf_write_at(file, bytes, size, 0);

	if (file >= 0)
		ok &= close(file) == 0;
	return ok || zf_fail(error, FAILED, "cannot write: %s", g_strerror(errno));
}

void zf_output_file_clear(ZfOutputFile *output)
{
	g_free(output->path);
	if (!output->temporary)
		return;
	remove_all(output->temporary);
	close(output->descriptor);
	if (output->is_watched) {
		pthread_kill(output->watcher, STOP);
		pthread_join(output->watcher, NULL);
	}
	g_free(output->temporary);
}

uint64_t zf_output_file_room(const ZfOutputFile *output)
{
	struct statvfs status;

	return fstatvfs(output->descriptor, &status) == 0 && status.f_blocks > 0
	               ? status.f_bavail * status.f_frsize
	               : UINT64_MAX;
}

/* A folder cannot be renamed onto another, and NFS and Lustre cannot exchange two. */
static bool replace_store(const ZfOutputFile *output)
{
	g_autofree char *aside = g_strconcat(output->temporary, "-old", NULL);

	if (rename(output->path, aside) != 0)
		return false;

	bool ok = rename(output->temporary, output->path) == 0;
	int cause = errno;

	if (ok)
		remove_all(aside);
	else
		rename(aside, output->path);
	errno = cause;
	return ok;
}

/* The name may have been taken meanwhile, and NFS and Lustre have no RENAME_NOREPLACE. */
bool zf_output_file_commit(ZfOutputFile *output, GError **error)
{
	if ((output->is_store ? syncfs : fsync)(output->descriptor) != 0)
		return zf_fail(error, FAILED, "%s: cannot write: %s", output->path,
		               g_strerror(errno));
	return check_replaceable(output, error) &&
	       (rename(output->temporary, output->path) == 0 ||
	        (output->is_store && (errno == ENOTEMPTY || errno == EEXIST) &&
	         replace_store(output)) ||
	        zf_fail(error, FAILED, "%s: %s", output->path, g_strerror(errno)));
}
