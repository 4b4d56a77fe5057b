/* One run of a forecast archive, with its valid times in place of its lead times. */
#pragma once

#include "zarrfs/select/uses.h"

#define ZF_LATEST_RUN "latest"

/* `run` is a date or "latest". */
bool zf_select_forecast(ZfDataset *subset, ZfSearch *search, const char *run, GError **error);

/* The names of the runs; none if the dataset is no forecast archive. Blocks. */
GPtrArray *zf_list_runs(const ZfDataset *dataset, ZfSearch *search, GError **error);
