/* Has a selection read a coordinate as the files show it: with their gaps, dates and angles. */
#pragma once

#include "zarrfs/select/search.h"

/* Fails if it may hold degrees as well as radians. Blocks, unless the survey has seen it. */
bool zf_interpret(const ZfSearch *search, const ZfArray *array, ZfInterpretation *interpretation,
                  GError **error);
