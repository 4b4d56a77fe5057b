/* Loads every chunk of a view directory, for the sake of the tiers that keep them on the way. */
#pragma once

#include "zarrfs/tree/operation.h"

/* It counts chunks, and its output is one line that sums up. It fails unless all were kept. */
ZfOperation *zf_warm_start(const ZfQuestion *question, GError **error);
