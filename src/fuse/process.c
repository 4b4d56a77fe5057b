#include "zarrfs/fuse/process.h"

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

/* A signal is pending that it neither handles, ignores nor blocks, and that by default ends it. */
bool zf_process_is_killed(pid_t thread)
{
	static const int harmless[] = { SIGCHLD, SIGCONT, SIGURG,  SIGWINCH,
		                        SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU };
	g_autofree char *status = proc_file(thread, "status");

	if (!status)
		return false;

	uint64_t fatal = (signal_set(status, "\nSigPnd:") | signal_set(status, "\nShdPnd:")) &
	                 ~(signal_set(status, "\nSigCgt:") | signal_set(status, "\nSigIgn:") |
	                   signal_set(status, "\nSigBlk:"));

	for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++)
		fatal &= ~(UINT64_C(1) << (harmless[i] - 1));
	return fatal != 0;
}
