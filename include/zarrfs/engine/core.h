/* The engine from the inside, for engine.c and read.c. */
#pragma once

#include "zarrfs/engine/engine.h"
#include "zarrfs/engine/prefetch/prefetcher.h"
#include "zarrfs/engine/refetch_warning.h"

struct ZfEngine {
	ZfServices services;
	ZfSpill *spill;
	ZfCache *cache;
	ZfLoader *loader;
	ZfPrefetcher *prefetcher; /* or NULL */
	ZfRefetchWarning refetch;
};

/* Its context is the read that the prefetcher is observing. */
ZfPrefetch zf_read_prefetch;
