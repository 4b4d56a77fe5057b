/* Stores may have one grid with its dimensions in another order, or an axis the other way round. */
#pragma once

#include "zarrfs/join/input.h"

/*
 * Blocks. Has each store show the `variables` as the first does, where that is safe; the rest is
 * refused later, for how it differs. A store whose arrays it replaces loses its roles.
 */
bool zf_orient_alike(const ZfJoiner *joiner, const GPtrArray *variables, GError **error);
