/* What --help prints. The manual page and the shells' completion are made from it. */
#pragma once

#include "zarrfs/cli/options.h"

/* After a command or a store, it lists only the options that are of use there. */
void zf_print_help(const ZfOptions *options);
