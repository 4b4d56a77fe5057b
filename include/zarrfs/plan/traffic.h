/* Counts the chunks, requests and bytes of a job, from the grids and a sample. No I/O. */
#pragma once

#include "zarrfs/plan/cost.h"
#include "zarrfs/plan/sample.h"

/* `read` is whole tiles, or for a contiguous file any box. */
ZfTraffic zf_count_traffic(const ZfTiling *tiling, const ZfBox *read, const ZfSample *sample,
                           const ZfConditions *conditions);
