#include "zarrfs/cli/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "zarrfs/base/error.h"

static int await_child(pid_t child, int channel)
{
	char ready;
	int status;

	if (TEMP_FAILURE_RETRY(read(channel, &ready, 1)) == 1)
		return EXIT_SUCCESS;
	return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status)
	                                                                : EXIT_FAILURE;
}

int zf_daemon_fork(GError **error)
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

void zf_daemon_ready(int parent)
{
	int null = open("/dev/null", O_RDWR);

	setsid();
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		dup2(null, stream);
	if (null > STDERR_FILENO)
		close(null);
	g_warn_if_fail(write(parent, "", 1) == 1);
	close(parent);
}
