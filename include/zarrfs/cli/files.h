/* A few lines on which file suits which job. */
#pragma once

#include <stdbool.h>

void zf_print_files(const char *mountpoint, bool has_views);
