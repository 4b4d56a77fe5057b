#include "zarrfs/fuse/process.h"

#include <glib.h>
#include <signal.h>
#include <string.h>

static char *proc_file(pid_t thread, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", thread, name);
	g_autofree char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_steal_pointer(&text) : NULL;
}

bool zf_process_reads_whole_chunks(pid_t thread)
{
	static const char *const piecewise[] = { "/h5py/", "/libjvm.so" };
	g_autofree char *maps = proc_file(thread, "maps");
	bool is_whole = maps && strstr(maps, "/libnetcdf");

	for (size_t i = 0; is_whole && i < G_N_ELEMENTS(piecewise); i++)
		is_whole = !strstr(maps, piecewise[i]);
	return is_whole;
}

/* The kernel turns any signal that ends a process into a SIGKILL for each of its threads. */
bool zf_process_is_killed(pid_t thread)
{
	g_autofree char *status = proc_file(thread, "status");
	const char *pending = status ? strstr(status, "\nSigPnd:") : NULL;

	return pending &&
	       g_ascii_strtoull(pending + strlen("\nSigPnd:"), NULL, 16) & 1U << (SIGKILL - 1);
}
