/*
 * The command has one child, the keeper, whose children are the daemon and the program. The first
 * two adopt orphans, and end all that is below them before they end. So whichever of the four is
 * killed, another is left to clear up.
 */
#include "zarrfs/cli/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "zarrfs/base/error.h"
#include "zarrfs/base/io.h"
#include "zarrfs/base/log.h"
#include "zarrfs/fuse/device.h"

#define ORPHANED SIGRTMIN /* tells the keeper that the command has gone */
#define CANNOT_RUN 126    /* as a shell has these */
#define NOT_FOUND 127

static const int passed_on[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM };

typedef struct {
	const ZfOptions *options;
	bool has_namespace;
	sigset_t awaited, usual;
	pid_t command;
} Run;

/* The child gets `farewell` when this process ends. */
static pid_t fork_tied(int farewell, GError **error)
{
	pid_t parent = getpid(), child = fork();

	if (child < 0)
		zf_set_error(error, FAILED, "cannot start a process: %s", g_strerror(errno));
	if (child == 0 && (prctl(PR_SET_PDEATHSIG, farewell) != 0 || getppid() != parent))
		_exit(EXIT_FAILURE);
	return child;
}

/* Each that dies leaves its own children to this process. False if there is none to kill. */
static bool kill_children(void)
{
	g_autofree char *path = g_strdup_printf("/proc/self/task/%d/children", getpid()),
	                *list = NULL;
	bool has_killed = false;
	long child;

	g_file_get_contents(path, &list, NULL, NULL);
	for (char *at = list; at && (child = strtol(at, &at, 10)) > 0;)
		has_killed |= kill((pid_t)child, SIGKILL) == 0;
	return has_killed;
}

/* A namespace takes its mount with it. Without one, a daemon that was killed leaves it dead. */
static void clear_up(const Run *run)
{
	while (kill_children())
		wait(NULL);
	if (run->has_namespace)
		return;

	char *unmount[] = { "fusermount3", "-uzq", "--", run->options->mountpoint, NULL };
	g_auto(ZfDescriptor) folder = open(run->options->mountpoint, O_RDONLY | O_CLOEXEC);

	if (folder < 0 && errno == ENOTCONN)
		g_spawn_sync(NULL, unmount, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL,
		             NULL);
}

G_GNUC_NORETURN static void end_like(const Run *run, int status)
{
	sigset_t own;

	clear_up(run);
	if (WIFEXITED(status))
		_exit(WEXITSTATUS(status));
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	signal(WTERMSIG(status), SIG_DFL);
	sigemptyset(&own);
	sigaddset(&own, WTERMSIG(status));
	sigprocmask(SIG_UNBLOCK, &own, NULL);
	raise(WTERMSIG(status));
	_exit(EXIT_FAILURE);
}

/*
 * Returns a child that has ended, or 0 once the command has. Meanwhile it passes signals on, but
 * for the keyboard's, which have reached the program already.
 */
static pid_t await_end(const Run *run, pid_t heir, int *status)
{
	for (siginfo_t signal;;) {
		pid_t ended = waitpid(-1, status, WNOHANG);

		if (ended > 0)
			return ended;
		if (sigwaitinfo(&run->awaited, &signal) < 0 || signal.si_signo == SIGCHLD)
			continue;
		if (signal.si_signo == ORPHANED && getpid() != run->command)
			return 0;
		if (getpid() == run->command
		            ? signal.si_code != SI_KERNEL || signal.si_signo == SIGHUP
		            : signal.si_pid == run->command)
			kill(heir, signal.si_signo);
	}
}

/* If the mount fails, the keeper ends this process. */
G_GNUC_NORETURN static void run_program(const Run *run, int readiness)
{
	char *const *words = run->options->program;
	char byte;

	sigprocmask(SIG_SETMASK, &run->usual, NULL);
	while (read(readiness, &byte, 1) != 1)
		pause();
	execvp(words[0], words);

	int cause = errno;

	fprintf(stderr, "zarrfs: cannot run %s: %s\n", zf_printable(words[0]), g_strerror(cause));
	_exit(cause == ENOENT ? NOT_FOUND : CANNOT_RUN);
}

/* A daemon that was unmounted lets the program go on. One that has failed does not. */
G_GNUC_NORETURN static void keep(const Run *run, pid_t daemon, pid_t program)
{
	int status = 0;
	pid_t ended;

	while ((ended = await_end(run, program, &status)) && ended != program) {
		if (ended == daemon && WIFSIGNALED(status))
			fprintf(stderr, "zarrfs: the daemon has ended: %s\n",
			        g_strsignal(WTERMSIG(status)));
		if (ended == daemon && status != 0)
			end_like(run, status);
		daemon = ended == daemon ? 0 : daemon;
	}
	if (!ended)
		kill(program, SIGKILL);
	if (daemon && kill(daemon, SIGTERM) == 0)
		waitpid(daemon, NULL, 0);
	end_like(run, status);
}

/* Only the daemon returns, unless there is an error. */
static bool start_keeper(const Run *run, GError **error)
{
	int readiness[2];

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (pipe2(readiness, O_CLOEXEC) != 0)
		return zf_fail(error, FAILED, "cannot start the daemon: %s", g_strerror(errno));

	pid_t daemon = fork_tied(SIGTERM, error);

	close(readiness[daemon != 0]);
	if (daemon == 0) {
		sigprocmask(SIG_SETMASK, &run->usual, NULL);
		signal(SIGTERM, SIG_DFL);
		return zf_serve(run->options, readiness[1], !run->has_namespace, error);
	}

	pid_t program = daemon > 0 ? fork_tied(SIGKILL, error) : -1;

	if (program == 0)
		run_program(run, readiness[0]);
	if (program > 0)
		keep(run, daemon, program);
	return false;
}

bool zf_run_program(const ZfOptions *options, GError **error)
{
	Run run = { .options = options, .command = getpid() };
	int status;

	if (zf_is_fuse_descriptor(options->mountpoint))
		return zf_fail(error, USAGE, "run makes its own mount, and takes a folder");
	if (!zf_mount_check(options->mountpoint, error))
		return false;
	run.has_namespace = zf_enter_own_namespace();
	sigemptyset(&run.awaited);
	sigaddset(&run.awaited, SIGCHLD);
	sigaddset(&run.awaited, ORPHANED);
	for (size_t i = 0; i < G_N_ELEMENTS(passed_on); i++)
		sigaddset(&run.awaited, passed_on[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &run.awaited, &run.usual);
	prctl(PR_SET_CHILD_SUBREAPER, 1);

	pid_t keeper = fork_tied(ORPHANED, error);

	if (keeper <= 0)
		return keeper == 0 && start_keeper(&run, error);
	while (await_end(&run, keeper, &status) != keeper)
		continue;
	end_like(&run, status);
}
