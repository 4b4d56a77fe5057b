/* How `zarrfs plan` hands a mount what `zarrfs probe` has measured: as the name of an unlisted
 * folder. */
#pragma once

#include "zarrfs/plan/cost.h"

#define ZF_NETWORK_FOLDER ".zarrfs-network"

/* Its value has the first four conditions. */
char *zf_format_network(const ZfConditions *network);
bool zf_parse_network(const char *text, ZfConditions *network, GError **error);
