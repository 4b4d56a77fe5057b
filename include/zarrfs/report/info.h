/* What `zarrfs info` says of a folder of views. docs/commands.md lists the keys. */
#pragma once

#include "zarrfs/tree/tree.h"

cJSON *zf_describe_folder(const ZfQuestion *question, GError **error);
