/* What `zarrfs plan` says of a folder of views. docs/commands.md lists the keys. */
#pragma once

#include "zarrfs/tree/tree.h"

/* Blocks, to sample the store. The arguments are a probe's figures. */
cJSON *zf_plan_folder(const ZfQuestion *question, GError **error);
