/* What `zarrfs plan` says of a folder of views. docs/commands.md lists the keys. */
#pragma once

#include "zarrfs/tree/tree.h"

/* Blocks, to sample the store. The view directory is no split. */
cJSON *zf_plan_folder(ZfTree *tree, ZfViewDir *dir, uid_t user, GError **error);
