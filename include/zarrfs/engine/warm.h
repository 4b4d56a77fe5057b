/* Loads every chunk of some arrays, for the sake of the tiers that keep them on the way. */
#pragma once

#include "zarrfs/engine/loader.h"

/* Runs on the caller's thread, several times a second and at the end. */
typedef void ZfWarmProgress(uint64_t done, uint64_t total, void *context);

/* Blocks, and stops at the first failure. */
bool zf_warm(ZfLoader *loader, GPtrArray *arrays, ZfWarmProgress *progress, void *context,
             GError **error);
