/*
 * Counts what a job would ask of the store, by playing its reads to the real prefetcher and
 * scheduler on a made-up clock. No I/O. A long job is played in part, and scaled up.
 */
#pragma once

#include "zarrfs/plan/cost.h"
#include "zarrfs/plan/sample.h"

typedef struct {
	const ZfTiling *tiling;
	ZfBox read; /* whole tiles, or for a contiguous file any box */
	bool no_prefetch;
} ZfScript;

ZfTraffic zf_simulate(const ZfScript *script, const ZfSample *sample,
                      const ZfConditions *conditions);
