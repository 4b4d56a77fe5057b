/*
 * A mount's counters, as a folder's stats.json and metrics show them to a user. Beside those of
 * the whole mount, a dataset's folder has its own, and the root those of all that are open to the
 * user.
 */
#pragma once

#include "zarrfs/tree/tree.h"

char *zf_counters_to_json(ZfTree *tree, const ZfDatasetDir *folder, uid_t user);
char *zf_counters_to_metrics(ZfTree *tree, const ZfDatasetDir *folder, uid_t user);
