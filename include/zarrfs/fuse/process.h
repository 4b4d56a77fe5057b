/* What /proc tells of the thread behind a request. If it tells nothing, the answer is false. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/*
 * Whether it reads netCDF-4 through libnetcdf, which takes a chunk in one read, and is not known to
 * take chunks in small pieces or again and again. May wait for the process.
 */
bool zf_process_suits_direct_io(pid_t thread);

bool zf_process_is_killed(pid_t thread);
