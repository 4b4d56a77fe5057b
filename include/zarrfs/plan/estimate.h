/* What the jobs on one variable cost through each file: the figures behind `zarrfs plan`. */
#pragma once

#include "zarrfs/dataset/subset.h"
#include "zarrfs/plan/cost.h"

#define ZF_PLANNED_FILES 5

extern const char *const zf_job_names[ZF_JOB_COUNT];

typedef struct {
	size_t file_count; /* 0 if the variable has no such job */
	const char *files[ZF_PLANNED_FILES];
	ZfCost costs[ZF_PLANNED_FILES];
	size_t best;

	/* What no file can change. */
	uint64_t wanted_bytes, least_chunks;
	double least_bytes;
	bool is_costly;
} ZfJobEstimate;

typedef struct {
	ZfConditions conditions;
	ZfJobEstimate jobs[ZF_JOB_COUNT];
} ZfEstimate;

/* Blocks, to sample the array. `network` has the first three conditions; a latency of 0 is
 * measured. */
bool zf_estimate(ZfEstimate *estimate, const ZfServices *services, const ZfEngineOptions *engine,
                 const ZfSubset *subset, const ZfArray *array, const ZfConditions *network,
                 uid_t user, GError **error);
