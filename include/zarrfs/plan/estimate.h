/* What the jobs on one variable cost through each file. docs/commands.md lists the keys. */
#pragma once

#include "zarrfs/dataset/subset.h"
#include "zarrfs/plan/cost.h"

extern const char *const zf_job_names[ZF_JOB_COUNT];

/* Sets the first four conditions from what `zarrfs probe` prints, and returns just those. */
cJSON *zf_probe_figures(const cJSON *probe, ZfConditions *network, GError **error);

typedef struct {
	ZfEngine *engine;
	const ZfEngineOptions *engine_options;
	const ZfSubset *subset;
	const cJSON *probe; /* or NULL */
	uid_t user;         /* who pays for the sample */
} ZfPlanSetup;

/* Blocks, to sample the array. */
cJSON *zf_estimate(const ZfPlanSetup *setup, const ZfArray *array, GError **error);
