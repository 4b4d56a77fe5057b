/* `valid_range`, `valid_min` and `valid_max` in the type and units that tools compare them in. */
#pragma once

#include "zarrfs/cf/variable.h"

/* Also sets the range of the encoding. */
void zf_translate_valid_range(ZfVariable *variable);

void zf_remove_valid_range(ZfVariable *variable);
