/* How far an axis has been written, since writers lengthen it first. All calls block. */
#pragma once

#include "zarrfs/select/uses.h"

typedef struct {
	const ZfDataset *subset;
	const GArray *uses; /* of its dimension */
	const ZfArray *array;
	ZfCoordinate *coordinate; /* its values */
	const ZfValues *values;
	const char *step; /* what messages call one */
} ZfWrittenAxis;

/* The rank of the last value, or of the first, at which there is any data. */
bool zf_find_written_end(const ZfWrittenAxis *axis, bool is_last, uint64_t *rank, GError **error);

/* The rank of the last run that has the lead at this position, in each variable and member. */
bool zf_find_complete_run(const ZfWrittenAxis *runs, const ZfArray *leads, uint64_t last_lead,
                          uint64_t *rank, GError **error);
