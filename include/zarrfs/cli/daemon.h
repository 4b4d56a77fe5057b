/* Going to the background in two steps, so that the command's exit status can report the mount. */
#pragma once

#include <glib.h>

/*
 * Forks, so it must come before any thread. Only the child returns, with a descriptor for
 * zf_daemon_ready(). The parent exits with 0 once that is called, or else as the child does.
 */
int zf_daemon_fork(GError **error);

/*
 * Lets the terminal and the parent go. The folder stays:
 * credentials are renewed by relative paths.
 */
void zf_daemon_ready(int parent);
