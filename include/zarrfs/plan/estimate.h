/* What the jobs on one variable cost through each file. docs/commands.md lists the keys. */
#pragma once

#include "zarrfs/dataset/subset.h"
#include "zarrfs/plan/cost.h"

extern const char *const zf_job_names[ZF_JOB_COUNT];

/* Sets the first four conditions from what `zarrfs probe` prints, and returns just those. */
cJSON *zf_probe_figures(const cJSON *probe, ZfConditions *network, GError **error);

/* Blocks, to sample the array, which the user pays for. `probe` may be NULL. */
cJSON *zf_estimate(ZfEngine *engine, const ZfEngineOptions *options, const ZfSubset *subset,
                   const ZfArray *array, const cJSON *probe, uid_t user, GError **error);
