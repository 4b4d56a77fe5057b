/* Loads every chunk of some arrays, for the sake of the tiers that keep them on the way. */
#pragma once

#include "zarrfs/base/progress.h"
#include "zarrfs/engine/loader.h"

/* Blocks, and stops at the first failure. */
bool zf_warm(ZfLoader *loader, GPtrArray *arrays, ZfProgress *progress, void *context,
             GError **error);
