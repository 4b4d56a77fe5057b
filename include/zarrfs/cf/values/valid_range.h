/*
 * Which elements an array's `valid_range`, `valid_min` and `valid_max` allow.
 *
 * CF has them in packed units. But people write them in physical ones, JSON loses their type, and
 * xarray keeps them when it unpacks. docs/mapping.md gives the rules.
 */
#pragma once

#include "zarrfs/cf/role.h"
#include "zarrfs/cf/values/masking.h"

typedef struct {
	ZfValidRange range;
	const char *remark; /* on how it was read, or NULL */
	bool is_doubtful;   /* so that the remark is a warning */
} ZfRangeReading;

/* Whether the attributes leave open what a sample of the values could settle. */
bool zf_valid_range_needs_sample(const ZfArray *array, const ZfRole *role);

/* `sample` is as sample.h gives it, or NULL. An axis and its bounds have no gaps, and no range. */
ZfRangeReading zf_read_valid_range(const ZfArray *array, const ZfRole *role, const GArray *sample);
