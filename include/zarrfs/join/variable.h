/* One array of the joined dataset, from the inputs of a variable. */
#pragma once

#include "zarrfs/join/outcome.h"

/* Blocks. A new array, for a variable that is ZF_JOINED. */
ZfArray *zf_join_variable(const ZfJoiner *joiner, const ZfJoinedVariable *variable, GError **error);

/* Gives the input that is ZF_KEPT the attributes that hold for all. */
bool zf_keep_variable(const ZfJoiner *joiner, const ZfJoinedVariable *variable, GError **error);
