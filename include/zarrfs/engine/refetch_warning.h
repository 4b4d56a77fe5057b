/* The warning that a reader steps through chunks, and has to download them again. */
#pragma once

#include <stdatomic.h>

#include "zarrfs/base/log.h"
#include "zarrfs/shape/tiling.h"

/* The cursor's chunk is being downloaded again. Warns once, if that is for a later step. */
void zf_warn_of_refetch(const ZfCursor *cursor, uint64_t spill_size, atomic_bool *has_warned,
                        ZfLog *log);
