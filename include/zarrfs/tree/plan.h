/* What `zarrfs plan` says of a folder of views. docs/commands.md lists the keys. */
#pragma once

#include "zarrfs/tree/tree.h"

/* The unlisted folder by which the command hands a mount what `zarrfs probe` has measured. */
#define ZF_NETWORK_FOLDER ".zarrfs-network"

/* Its value has the first four conditions. */
char *zf_format_network(const ZfConditions *network);
bool zf_parse_network(const char *text, ZfConditions *network, GError **error);

/* Blocks, to sample the store. The view directory is no split. */
cJSON *zf_plan_folder(ZfTree *tree, ZfViewDir *dir, GError **error);
