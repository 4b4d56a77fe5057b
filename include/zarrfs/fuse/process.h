/* What /proc tells of the thread behind a request. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/*
 * Whether it reads netCDF-4 through libnetcdf, which takes a chunk in one read, and is not known to
 * take chunks in small pieces or again and again. May wait for the process.
 */
bool zf_process_suits_direct_io(pid_t thread);

typedef enum {
	ZF_UNSEEN, /* in another PID namespace, or hidden */
	ZF_RUNNING,
	ZF_HAS_CTRL_C, /* which its handler has yet to get */
	ZF_ENDING,     /* or gone */
} ZfProcessState;

ZfProcessState zf_process_state(pid_t thread);

/* Whether it is one of the daemon's, which must not wait for itself. */
bool zf_process_is_own(pid_t thread);
