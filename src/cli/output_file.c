#include "zarrfs/cli/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/util.h"
#include "zarrfs/base/workers.h"

#define STOP SIGUSR1 /* for the watcher, from this file */

struct ZfOutputFile {
	char *path, *temporary;
	bool may_replace;
	int descriptor;
	sigset_t signals;
	pthread_t watcher; /* not of the pool, whose threads have to inherit the blocked signals */
	bool is_watched;
};

static void *watch(void *context)
{
	const ZfOutputFile *output = context;
	siginfo_t taken = { 0 };

	while (sigwaitinfo(&output->signals, &taken) < 0)
		continue;
	if (taken.si_signo == STOP && taken.si_pid == getpid())
		return NULL;
	unlink(output->temporary);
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

static bool check_replaceable(const char *path, bool may_replace, GError **error)
{
	struct stat status;

	if (lstat(path, &status) != 0)
		return (errno == ENOENT && *path && !g_str_has_suffix(path, "/")) ||
		       zf_fail(error, FAILED, "%s: %s", path, g_strerror(errno));
	if (!S_ISREG(status.st_mode))
		return zf_fail(error, FAILED, "%s exists, and is not a plain file", path);
	return may_replace || zf_fail(error, FAILED, "%s exists; --overwrite replaces it", path);
}

/* A file that is replaced is no more open to others afterwards. */
static int mode_for(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 ? (int)(status.st_mode & 0666) : 0666;
}

ZfOutputFile *zf_output_file_new(const char *path, bool may_replace, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *temporary = g_build_filename(folder, ".zarrfs-export-XXXXXX", NULL);
	ZfOutputFile made = { .may_replace = may_replace };

	if (!check_replaceable(path, may_replace, error))
		return NULL;
	block_signals(&made.signals);
	made.descriptor = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, mode_for(path));
	if (made.descriptor < 0)
		return zf_fail_null(error, FAILED, "cannot write in %s: %s", folder,
		                    g_strerror(errno));
	made.path = g_strdup(path);
	made.temporary = g_steal_pointer(&temporary);

	ZfOutputFile *output = g_memdup2(&made, sizeof made);

	output->is_watched = pthread_create(&output->watcher, NULL, watch, output) == 0;
	if (output->is_watched)
		return output;
	zf_output_file_free(output);
	return zf_fail_null(error, FAILED, ZF_NO_THREAD);
}

void zf_output_file_free(ZfOutputFile *output)
{
	unlink(output->temporary);
	close(output->descriptor);
	if (output->is_watched) {
		pthread_kill(output->watcher, STOP);
		pthread_join(output->watcher, NULL);
	}
	g_free(output->temporary);
	g_free(output->path);
	g_free(output);
}

int zf_output_file_descriptor(const ZfOutputFile *output)
{
	return output->descriptor;
}

uint64_t zf_output_file_room(const ZfOutputFile *output)
{
	struct statvfs status;

	return fstatvfs(output->descriptor, &status) == 0 && status.f_blocks > 0
	               ? status.f_bavail * status.f_frsize
	               : UINT64_MAX;
}

/* The name may have been taken meanwhile. NFS and Lustre have no RENAME_NOREPLACE to see to that.
 */
bool zf_output_file_commit(ZfOutputFile *output, GError **error)
{
	return (fsync(output->descriptor) == 0 ||
	        zf_fail(error, FAILED, "%s: cannot write: %s", output->path, g_strerror(errno))) &&
	       check_replaceable(output->path, output->may_replace, error) &&
	       (rename(output->temporary, output->path) == 0 ||
	        zf_fail(error, FAILED, "%s: %s", output->path, g_strerror(errno)));
}
