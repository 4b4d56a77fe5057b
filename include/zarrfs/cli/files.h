/* A few lines on which file suits which job. */
#pragma once

#include "zarrfs/dataset/spec.h"

void zf_print_files(const char *mountpoint, const ZfDatasetOptions *options);
