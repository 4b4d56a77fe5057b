/* What `zarrfs info` says of a folder of views. docs/commands.md lists the keys. */
#pragma once

#include "zarrfs/tree/tree.h"

/* The view directory is no split. */
cJSON *zf_describe_folder(ZfTree *tree, ZfViewDir *dir, uid_t user, GError **error);
