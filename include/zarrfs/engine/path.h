/* What all reads use. */
#pragma once

#include "zarrfs/engine/admission.h"
#include "zarrfs/engine/loader.h"
#include "zarrfs/engine/prefetch/prefetcher.h"

typedef struct {
	ZfServices services;
	ZfSpill *spill;
	ZfCache *cache;
	ZfLoader *loader;
	ZfPrefetcher *prefetcher; /* or NULL */
	ZfAdmission admission;
	atomic_bool has_warned_of_refetch;
} ZfReadPath;
