#include "zarrfs/cli/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/workers.h"

#define STOP SIGUSR1 /* for the watcher, from this file */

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

bool zf_output_file_open(ZfOutputFile *output, const char *path, bool may_replace, GError **error)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *temporary = g_build_filename(folder, ".zarrfs-export-XXXXXX", NULL);
	struct stat old;

	*output = (ZfOutputFile){ .path = path, .may_replace = may_replace };
	if (!check_replaceable(path, may_replace, error))
		return false;
	block_signals(&output->signals);
	/* A file that is replaced is no more open to others afterwards. */
	output->descriptor =
	        g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC,
	                       lstat(path, &old) == 0 ? (int)(old.st_mode & 0666) : 0666);
	if (output->descriptor < 0)
		return zf_fail(error, FAILED, "cannot write in %s: %s", folder, g_strerror(errno));
	output->temporary = g_steal_pointer(&temporary);
	output->is_watched = pthread_create(&output->watcher, NULL, watch, output) == 0;
	return output->is_watched || zf_fail(error, FAILED, ZF_NO_THREAD);
}

void zf_output_file_clear(ZfOutputFile *output)
{
	if (!output->temporary)
		return;
	unlink(output->temporary);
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

/* The name may have been taken meanwhile, and NFS and Lustre have no RENAME_NOREPLACE. */
bool zf_output_file_commit(ZfOutputFile *output, GError **error)
{
	return (fsync(output->descriptor) == 0 ||
	        zf_fail(error, FAILED, "%s: cannot write: %s", output->path, g_strerror(errno))) &&
	       check_replaceable(output->path, output->may_replace, error) &&
	       (rename(output->temporary, output->path) == 0 ||
	        zf_fail(error, FAILED, "%s: %s", output->path, g_strerror(errno)));
}
