/* What the rows of reports.c call. docs/commands.md lists the keys. */
#pragma once

#include "zarrfs/tree/handle.h"

char *zf_write_stats(const ZfHandle *handle, ZfCaller caller, GError **error);
char *zf_write_metrics(const ZfHandle *handle, ZfCaller caller, GError **error);

/* What `zarrfs info` says of a folder of views. */
cJSON *zf_describe_folder(const ZfQuestion *question, GError **error);

/* For that: adds "from", "to" and "step" of a coordinate, as far as they can be had. Blocks. */
void zf_add_range(cJSON *json, const ZfArray *array, const ZfSearch *search);

/* What `zarrfs plan` says. Blocks, to sample the store. The arguments are a probe's figures. */
cJSON *zf_plan_folder(const ZfQuestion *question, GError **error);
