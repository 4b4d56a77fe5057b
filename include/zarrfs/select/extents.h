/* Attributes that say how far a dataset or its values reach, which a cut would leave untrue. */
#pragma once

#include "zarrfs/select/uses.h"

/* Removes those that a cut of this use bears on, from its array and from the groups around it. */
void zf_use_forget_extents(const ZfUse *use);
