#include "zarrfs/fuse/process.h"

#include <errno.h>
#include <glib.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>

static char *proc_file(pid_t thread, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", thread, name);
	g_autofree char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_steal_pointer(&text) : NULL;
}

bool zf_process_suits_direct_io(pid_t thread)
{
	static const char *const unsuited[] = { "/h5py/", "/libjvm.so", "/ncdump\n", "/ncra\n",
		                                "/ncview\n" };
	g_autofree char *maps = proc_file(thread, "maps");
	bool is_whole = maps && strstr(maps, "/libnetcdf");

	for (size_t i = 0; is_whole && i < G_N_ELEMENTS(unsuited); i++)
		is_whole = !strstr(maps, unsuited[i]);
	return is_whole;
}

static uint64_t signal_set(const char *status, const char *label)
{
	const char *line = strstr(status, label);

	return line ? g_ascii_strtoull(line + strlen(label), NULL, 16) : 0;
}

static uint64_t bit_of(int signal)
{
	return UINT64_C(1) << (signal - 1);
}

/* A pending signal ends it, unless that is handled, ignored, blocked or harmless. */
ZfProcessState zf_process_state(pid_t thread)
{
	static const int harmless[] = { SIGCHLD, SIGCONT, SIGURG,  SIGWINCH,
		                        SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU };
	g_autofree char *status = thread > 0 ? proc_file(thread, "status") : NULL;

	if (!status)
		return thread > 0 && kill(thread, 0) != 0 && errno == ESRCH ? ZF_ENDING : ZF_UNSEEN;

	uint64_t pending = (signal_set(status, "\nSigPnd:") | signal_set(status, "\nShdPnd:")) &
	                   ~(signal_set(status, "\nSigIgn:") | signal_set(status, "\nSigBlk:"));
	uint64_t fatal = pending & ~signal_set(status, "\nSigCgt:");

	for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++)
		fatal &= ~bit_of(harmless[i]);
	if (fatal || strstr(status, "\nState:\tZ"))
		return ZF_ENDING;
	return pending & bit_of(SIGINT) ? ZF_HAS_CTRL_C : ZF_RUNNING;
}

bool zf_process_is_own(pid_t thread)
{
	g_autofree char *path = g_strdup_printf("/proc/self/task/%d", thread);

	return g_file_test(path, G_FILE_TEST_EXISTS);
}
